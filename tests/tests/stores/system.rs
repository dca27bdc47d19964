//! A service for the tests that run a bus on a store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nimbus_core::{ConsumeContext, Result, State, command, consumes};

#[command]
pub struct Charge {
    #[session_key]
    pub order: u32,
    pub number: u32,
}

/// The numbers that each order was charged, in that order.
#[derive(Clone, Default)]
pub struct Charges {
    pub by_order: Arc<Mutex<BTreeMap<u32, Vec<u32>>>>,
    pub tickets: Arc<Mutex<Vec<String>>>,
}

#[consumes(Charge)]
async fn charge(charge: Charge, charges: State<Charges>) {
    tokio::time::sleep(Duration::from_millis(2)).await;
    let mut by_order = charges.by_order.lock().unwrap();
    by_order
        .entry(charge.order)
        .or_default()
        .push(charge.number);
}

/// Its first attempt fails, and its second hands it off.
#[command]
pub struct Import {
    #[session_key]
    pub order: u32,
}

#[consumes(Import)]
async fn import(_: Import, ctx: ConsumeContext, charges: State<Charges>) -> Result<()> {
    if ctx.attempt() == 1 {
        return Err("not yet".into());
    }
    let ticket = ctx.hand_off("ledger", Duration::from_hours(1));
    charges.tickets.lock().unwrap().push(ticket);
    Ok(())
}

impl Charges {
    pub fn count(&self) -> usize {
        self.by_order.lock().unwrap().values().map(Vec::len).sum()
    }
}

pub async fn until(what: &str, happened: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !happened().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
