//! The worker's endpoints and its life, on any transport.
//!
//! This file is also built against the released crates, so what is newer belongs in `main.rs`.

#[path = "contracts.rs"]
mod contracts;
#[path = "../../drill/protocol.rs"]
mod protocol;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use contracts::Script;
use contracts::{AskBalance, Balance, EntryPosted, OpenFile, PostEntry};
use nimbus_core::transport::Health;
use nimbus_core::{Bus, BusBuilder, ConsumeContext, Result, Retry, State, consumes, endpoint};
use protocol::{Event, Run};
pub use protocol::{Settings, Stream};
use tokio::time::sleep;

const GLANCE: Duration = Duration::from_millis(20);

#[endpoint]
struct Ledger;

#[endpoint]
struct Auditor;

#[endpoint]
struct Viewer;

#[consumes(PostEntry, endpoint = Ledger, produces(EntryPosted))]
async fn post(entry: PostEntry, settings: State<Settings>, ctx: ConsumeContext) -> Result<()> {
    let PostEntry {
        account,
        number,
        script,
    } = entry;
    play(&script, (Stream::Entries, account, number), &settings, &ctx).await?;
    Ok(ctx.publish(EntryPosted { account, number }).await?)
}

#[consumes(AskBalance, endpoint = Ledger)]
async fn answer(
    ask: AskBalance,
    settings: State<Settings>,
    ctx: ConsumeContext,
) -> Result<Balance> {
    let AskBalance { account, script } = ask;
    play(&script, (Stream::Entries, account, 0), &settings, &ctx).await?;
    Ok(Balance { account })
}

#[consumes(EntryPosted, endpoint = Auditor)]
async fn audit(posted: EntryPosted, settings: State<Settings>, ctx: ConsumeContext) -> Result<()> {
    let message = (Stream::FollowUps, posted.account, posted.number);
    play(&Script::default(), message, &settings, &ctx).await
}

#[consumes(OpenFile, endpoint = Viewer)]
async fn open(file: OpenFile, settings: State<Settings>, ctx: ConsumeContext) -> Result<()> {
    play(
        &file.script,
        (Stream::Files, 0, file.number),
        &settings,
        &ctx,
    )
    .await
}

pub async fn play(
    script: &Script,
    (stream, key, number): (Stream, u32, u32),
    settings: &Settings,
    ctx: &ConsumeContext,
) -> Result<()> {
    let message_id = ctx.message_id().to_owned();
    let run = Run {
        stream,
        key,
        number,
        message_id,
    };
    note(settings, Event::Started(run.clone()));
    let is_shut = |gate: &Option<String>| {
        gate.as_ref()
            .is_some_and(|gate| !settings.folder.join(gate).exists())
    };
    if is_shut(&script.fails_until) {
        note(settings, Event::Failed(run));
        return Err("its gate is shut".into());
    }
    let work = async {
        while is_shut(&script.waits_for) {
            sleep(GLANCE).await;
        }
        if script.sleeps_millis > 0 {
            sleep(Duration::from_millis(script.sleeps_millis.into())).await;
        }
    };
    let watch = async {
        ctx.cancelled().await;
        note(settings, Event::Cancelled(run.clone()));
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = work => {}
        () = watch => {}
    }
    if script.fatal {
        std::process::exit(9);
    }
    note(settings, Event::Succeeded(run));
    Ok(())
}

fn note(settings: &Settings, event: Event) {
    protocol::note(&settings.folder, std::process::id(), event);
}

async fn builder(settings: &Settings) -> Result<BusBuilder> {
    let mut builder = Bus::builder().state(settings.clone());
    for stream in &settings.hosts {
        builder = match stream {
            Stream::Entries => builder.host::<Ledger>(),
            Stream::FollowUps => builder.host::<Auditor>(),
            Stream::Files => builder.host::<Viewer>(),
        };
    }
    if let Some(url) = &settings.store {
        builder = builder.store(nimbus_resolver::connect(url).await?);
    }
    if let Some(messages) = settings.concurrency {
        builder = builder.concurrency(messages);
    }
    if let Some(messages) = settings.prefetch {
        builder = builder.prefetch(messages);
    }
    if let Some(deadline) = settings.shutdown_deadline {
        builder = builder.shutdown_deadline(deadline);
    }
    if let Some((retries, pause)) = settings.retry {
        builder = builder.retry(Retry::fixed(retries, pause));
    }
    Ok(builder)
}

/// Serves until SIGTERM, or until its input ends. `finish` adds the transport.
///
/// It has one thread, so a freeze can catch only one handler just before its first line.
#[tokio::main(flavor = "current_thread")]
pub async fn run(finish: impl AsyncFn(BusBuilder, &Settings) -> Result<BusBuilder>) {
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(0);
    });
    let terminated = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&terminated)).unwrap();
    let argument = std::env::args().nth(1).expect("the settings, as JSON");
    let settings: Settings = serde_json::from_str(&argument).unwrap();

    let start = async || -> Result<Bus> {
        Ok(finish(builder(&settings).await?, &settings)
            .await?
            .start()
            .await?)
    };
    // As a supervisor would, while the broker or the store is away.
    let bus = loop {
        match start().await {
            Ok(bus) => break bus,
            Err(error) => note(&settings, Event::Degraded(format!("not started: {error}"))),
        }
        sleep(Duration::from_secs(1)).await;
    };

    let mut noted = Health::Stopped;
    while !terminated.load(Ordering::Relaxed) {
        let health = bus.health();
        match &health {
            _ if health == noted => {}
            Health::Healthy => note(&settings, Event::Healthy),
            other => note(&settings, Event::Degraded(format!("{other:?}"))),
        }
        noted = health;
        sleep(GLANCE).await;
    }
    bus.shutdown().await.unwrap();
}
