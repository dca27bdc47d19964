//! Prints each measure beside its baseline. Arguments choose groups; without any, all run.

mod bare_amqp;
mod broker;
mod in_memory;
mod release;
mod scale;
mod system;

use std::process::{Command, ExitCode};

use nimbus_benchmarks::measure::sibling;

const GROUPS: &[&str] = &[
    "in-memory",
    "dispatch",
    "memory",
    "validation",
    "rabbitmq",
    "audit",
    "requests",
    "tx-handler",
    "outbox",
    "replicas",
    "ceiling",
    "idle",
    "waiting",
    "release",
    "resolver",
    "expansion",
    "build-step",
];

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let chosen: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let [scale::SLOW_CONSUMER, count] = chosen[..] {
        scale::print_peak_memory(count.parse().expect("a count")).await;
        return ExitCode::SUCCESS;
    }
    let mut succeeded = true;
    let mut run =
        |mut program: Command| succeeded &= program.status().expect("a benchmark").success();
    for &group in if chosen.is_empty() { GROUPS } else { &chosen } {
        match group {
            "in-memory" => in_memory::compare().await,
            "dispatch" => scale::dispatch().await,
            "memory" => scale::memory(),
            "rabbitmq" => broker::throughput().await,
            "audit" => broker::audit().await,
            "requests" => broker::requests().await,
            "validation" | "resolver" | "expansion" => run(sibling(group)),
            "replicas" | "ceiling" | "idle" | "waiting" => {
                let mut program = sibling("production");
                program.arg(group);
                run(program);
            }
            "tx-handler" | "outbox" => {
                let mut program = sibling("transactions");
                program.arg(group);
                run(program);
            }
            "release" => release::compare().await,
            "build-step" => run(Command::new(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/build-step"
            ))),
            other => {
                eprintln!(
                    "there is no group `{other}`. The groups are: {}",
                    GROUPS.join(", ")
                );
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::from(u8::from(!succeeded))
}
