//! `nb outbox`: the entries that wait in a service's own database.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use nimbus_core::__tooling::envelope::format_time;
use nimbus_sqlx::{Database, Outbox, Waiting};
use serde_json::json;
use sqlx::pool::PoolOptions;
use sqlx::{ConnectOptions, Connection, Postgres, Sqlite};

use crate::Exit;
use crate::output::{self, Output};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// See, retry or drop the messages that wait in a service's outbox
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb outbox list --database postgres://billing@db/billing
  nb outbox retry 17
  nb outbox drop 17 18
  nb outbox schema postgres > migrations/0007_nimbus.sql")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List what has not left. Exits with 1 if something could not be sent
    List {
        #[command(flatten)]
        target: Target,
        /// The most entries to list
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Try entries that could not be sent again now, instead of after their wait
    Retry(Entries),
    /// Delete entries that could not be sent, for good, and release what waits behind them
    Drop(Entries),
    /// Print the SQL that creates the tables, for your own migrations
    Schema {
        /// The kind of database
        dialect: Dialect,
    },
}

#[derive(Debug, clap::Args)]
struct Entries {
    /// Their numbers, as `nb outbox list` shows them
    #[arg(required = true, value_name = "ENTRY")]
    ids: Vec<i64>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// The service's own database: sqlite://PATH or postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Dialect {
    #[value(alias = "postgresql")]
    Postgres,
    Sqlite,
}

enum Task {
    List(u32),
    Retry(Vec<i64>),
    Drop(Vec<i64>),
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (target, task) = match args.action {
        Action::List { target, limit } => (target, Task::List(limit)),
        Action::Retry(Entries { ids, target }) => (target, Task::Retry(ids)),
        Action::Drop(Entries { ids, target }) => (target, Task::Drop(ids)),
        Action::Schema { dialect } => {
            output::text(match dialect {
                Dialect::Postgres => Outbox::<Postgres>::schema(),
                Dialect::Sqlite => Outbox::<Sqlite>::schema(),
            })?;
            return Ok(Exit::Fine);
        }
    };
    let url = (target.database.as_deref().map(str::trim))
        .filter(|url| !url.is_empty())
        .context("no database is named: pass --database URL, or set DATABASE_URL")?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        match url.split_once(':').unwrap_or_default().0 {
            "postgres" | "postgresql" => work::<Postgres>(url, task, target.output).await,
            "sqlite" => work::<Sqlite>(url, task, target.output).await,
            _ => bail!(
                "the database's URL must look like sqlite://PATH or \
                 postgres://USER:PASSWORD@HOST/DATABASE"
            ),
        }
    })
}

/// The URL is read by sqlx, as the service reads it.
async fn work<DB: Database>(url: &str, task: Task, output: Output) -> Result<Exit> {
    let options: <DB::Connection as Connection>::Options =
        (url.parse().map_err(plain)).context("cannot read the database's URL")?;
    // A pool would try again and again, and then report only that it ran out of time.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let first = (first.context("the database did not answer")?.map_err(plain))
        .context("cannot open the database")?;
    let pool = PoolOptions::<DB>::new().connect_lazy_with(options);
    first.close().await.map_err(plain)?;
    let outbox = Outbox::open_existing(pool.clone()).await.map_err(plain)?;
    let exit = match task {
        Task::List(limit) => list(&outbox, limit, output).await,
        Task::Retry(ids) => act(&ids, "Retrying", output, async |id| outbox.retry(id).await).await,
        Task::Drop(ids) => act(&ids, "Dropped", output, async |id| outbox.discard(id).await).await,
    };
    pool.close().await;
    exit
}

async fn list<DB: Database>(outbox: &Outbox<DB>, limit: u32, output: Output) -> Result<Exit> {
    // One more tells whether there are others.
    let mut entries = (outbox.waiting(limit.saturating_add(1)).await).map_err(plain)?;
    let more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let json = Vec::from_iter(entries.iter().map(|entry| {
        json!({
            "entry": entry.id,
            "key": entry.key,
            "message": entry.summary,
            "addedAt": format_time(entry.added_at),
            "failures": entry.failures,
            "reason": entry.reason,
        })
    }));
    output.print(&json!({ "entries": json, "more": more }), || {
        match (entries.is_empty(), more) {
            (true, _) => "The outbox is empty.".to_owned(),
            (false, false) => table(&entries),
            (false, true) => table(&entries) + "\nThere are more: raise --limit.",
        }
    })?;
    let is_held = |entry: &Waiting| entry.reason.is_some();
    Ok(Exit::findings_if(entries.iter().any(is_held)))
}

fn table(entries: &[Waiting]) -> String {
    let rows = entries.iter().map(|entry| {
        [
            entry.id.to_string(),
            format_time(entry.added_at),
            entry.key.clone(),
            entry.summary.clone(),
            entry.failures.to_string(),
            entry.reason.clone().unwrap_or_default(),
        ]
    });
    let headings = ["ENTRY", "ADDED", "KEY", "MESSAGE", "FAILURES", "REASON"];
    output::table(headings, rows)
}

async fn act(
    ids: &[i64],
    verb: &str,
    output: Output,
    action: impl AsyncFn(i64) -> Result<bool, nimbus_sqlx::Error>,
) -> Result<Exit> {
    let mut acted = Vec::new();
    for &id in ids {
        if action(id).await.map_err(plain)? {
            acted.push(id);
        } else {
            output::note(format_args!(
                "There is no entry {id} that could not be sent: it may have left, or not have been tried."
            ));
        }
    }
    output.print(&json!({ "acted": acted }), || match acted.len() {
        0 => "Nothing was changed.".to_owned(),
        1 => format!("{verb} 1 entry."),
        count => format!("{verb} {count} entries."),
    })?;
    Ok(Exit::findings_if(acted.len() < ids.len()))
}

/// Without its sources, which its own text repeats.
fn plain(error: impl std::error::Error) -> anyhow::Error {
    anyhow::Error::msg(error.to_string())
}

/// Without the URL, which may hold a password.
impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Target").finish_non_exhaustive()
    }
}
