//! One service in a process of its own.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use nimbus_core::{ConsumeContext, Next, Result};
use nimbus_sqlx::Outbox;
use shop_ordering::Terms;
use sqlx::SqlitePool;

pub const NAMES: [&str; 3] = ["ordering", "inventory", "billing"];

/// What a real service's `main` would be. It runs until its standard input ends.
pub async fn run(name: &str, broker: &str) -> Result<()> {
    if !NAMES.contains(&name) {
        return Err(format!("there is no service {name}; there are {NAMES:?}").into());
    }
    // Each service has a database of its own, with its outbox.
    let database = SqlitePool::connect(&format!("sqlite://shop-{name}.db?mode=rwc")).await?;
    // On a broker, an endpoint with session keys parks what it defers in a durable store.
    let store = env::var("NIMBUS_STORE").unwrap_or_else(|_| "sqlite://shop-rabbitmq.db".into());
    let builder = crate::bus_on(broker)
        .store(nimbus_resolver::connect(&store).await?)
        .outbox(Outbox::open(database.clone()).await?)
        .middleware(print_delivery);
    let builder = match name {
        "ordering" => shop_ordering::host(builder, &database, Terms::default()).await?,
        "inventory" => shop_inventory::host(builder, &database).await?,
        _ => shop_billing::host(builder, &database).await?,
    };
    let bus = builder.start().await?;
    println!("{name} is process {}", std::process::id());

    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    bus.shutdown().await?;
    Ok(())
}

async fn print_delivery(ctx: ConsumeContext, next: Next) -> Result<()> {
    let result = next.run().await;
    // Requests have no session here, and the storefront makes many of them.
    if let Some(order_id) = ctx.session_key() {
        let urn = ctx.envelope().message_types().next().unwrap_or_default();
        let message = urn.rsplit(':').next().unwrap_or_default();
        let failure = result
            .as_ref()
            .err()
            .map(|error| format!(" FAILED: {error}"));
        println!(
            "  {:<9} {order_id} {message}{}",
            ctx.endpoint(),
            failure.unwrap_or_default()
        );
    }
    result
}

/// A running service. Its input is a pipe from this process, so it never outlives this one.
pub struct Process {
    name: &'static str,
    child: Child,
}

impl Process {
    /// Returns once the service has started, which is when it prints its first line.
    pub fn start(name: &'static str, broker: &str) -> Result<Self> {
        let mut child = Command::new(env::current_exe()?)
            .args(["--service", name])
            .env("NIMBUS_BROKER", broker)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = child.stdout.take().ok_or("the service has no output")?;
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let process = Self { name, child };
        println!("{}", lines.next().ok_or(format!("{name} did not start"))?);
        thread::spawn(move || lines.for_each(|line| println!("{line}")));
        Ok(process)
    }

    pub fn stop(mut self) -> Result<()> {
        // Waiting closes its input first.
        match self.child.wait()? {
            status if status.success() => Ok(()),
            status => Err(format!("{} ended with {status}", self.name).into()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
