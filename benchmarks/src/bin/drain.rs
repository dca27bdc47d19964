//! Prints the rate at which one released key drains from the store at a URL. It is also built
//! against the last release, so it uses nothing else of this package.

use std::time::Instant;

use nimbus_core::store::{Query, Status};
use nimbus_core::{Bus, ConsumeContext, Result, command, consumes};

const COUNT: u32 = 2_000;

#[command]
struct Post {
    #[session_key]
    account: u32,
    number: u32,
}

#[consumes(Post)]
async fn post(post: Post, ctx: ConsumeContext) -> Result<()> {
    match (post.number, ctx.attempt()) {
        (0, 1) => Err("declined".into()),
        _ => Ok(()),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let store = nimbus_resolver::connect(std::env::args().nth(1).ok_or("no URL")?).await?;
    let builder = Bus::builder()
        .store(store)
        .retry(nimbus_core::Retry::none());
    let bus = builder.start().await?;
    for number in 0..COUNT {
        bus.send(Post { account: 1, number }).await?;
    }
    bus.idle().await;
    let mut query = Query::default();
    query.status = Some(Status::Failed);
    let blocker = bus.store().find(&query).await?.pop().ok_or("no failure")?;

    let began = Instant::now();
    bus.resubmit(&blocker.endpoint, &blocker.message_id).await?;
    bus.idle().await;
    println!("{}", f64::from(COUNT) / began.elapsed().as_secs_f64());
    query.status = Some(Status::Pending);
    assert!(bus.store().find(&query).await?.is_empty());
    bus.shutdown().await?;
    Ok(())
}
