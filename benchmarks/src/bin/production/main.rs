//! What PostgreSQL allows a service: replicas, separate endpoints, idling, and much that waits.

mod idle;
mod scale;
mod system;
mod waiting;

#[tokio::main]
async fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["replicas"] => scale::replicas().await,
        ["ceiling"] => scale::ceiling().await,
        ["idle"] => idle::measure().await,
        ["waiting"] => waiting::compare().await,
        [waiting::ONE_SIDE, url] => waiting::print_side(url).await,
        _ => unreachable!("`benchmarks/run` names a group"),
    }
}
