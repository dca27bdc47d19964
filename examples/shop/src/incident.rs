//! The shop on SQLite. It leaves two orders blocked, and waits for an operator.

use std::fs::File;
use std::io::{self, ErrorKind};

use nimbus_core::Result;
use nimbus_core::store::Status;
use shop_ordering::Terms;
use sqlx::SqlitePool;

use crate::{place, print, raise_limit, shop, with_status};

pub async fn run() -> Result<()> {
    let url = format!("sqlite://{}", new_file()?);
    let store = nimbus_resolver::connect(&url).await?;
    // The store may share the services' database, if it is there first.
    let database = SqlitePool::connect(&url).await?;
    let shop = shop(&database, Terms::default()).await?;
    let bus = shop.store(store).start().await?;

    print::heading("Four orders, of which two are over bob's card limit");
    place(&bus, "A-1", "ada", 4_200).await?;
    place(&bus, "A-2", "bob", 25_000).await?;
    place(&bus, "A-3", "bob", 1_900).await?;
    place(&bus, "A-4", "bob", 12_500).await?;

    print::heading("The limit is raised, but those two wait for an operator");
    raise_limit(&bus, "bob").await?;
    print::records(&with_status(&bus, Status::Failed).await?);
    print::records(&with_status(&bus, Status::Deferred).await?);

    print::heading("Open the console from a second terminal, in this folder:");
    println!("  cargo run -p nimbus-cli -- console --store {url}");
    print::heading("Resubmit a payment there, and its order goes on here. Ctrl-C stops the shop.");
    std::future::pending().await
}

/// Each run places the same orders, so it needs a file of its own.
fn new_file() -> io::Result<String> {
    let mut name = "shop.db".to_owned();
    for run in 2.. {
        match File::create_new(&name) {
            Ok(_) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                name = format!("shop-{run}.db")
            }
            Err(error) => return Err(error),
        }
    }
    Ok(name)
}
