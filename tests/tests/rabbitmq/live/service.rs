//! A depot's endpoints, and two banks between which a command moves.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::{ConsumeContext, Result, State, command, consumes, endpoint, event, payload};

#[derive(Clone, Default)]
pub struct Seen {
    /// What each handler that succeeded was given, in the order of their ends.
    pub runs: Arc<Mutex<Vec<String>>>,
    /// While it is set, the old bank fails on account 0.
    pub stall: Arc<AtomicBool>,
}

impl Seen {
    fn note(&self, run: String) {
        self.runs.lock().unwrap().push(run);
    }
}

#[endpoint]
pub struct Depot;

#[command(namespace = "Live")]
pub struct Pack {
    pub parcel: u32,
}

#[event(namespace = "Live")]
pub struct Packed {
    pub parcel: u32,
}

#[consumes(Pack, endpoint = Depot, produces(Packed))]
async fn pack(Pack { parcel }: Pack, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    seen.note(format!("pack {parcel}"));
    Ok(ctx.publish(Packed { parcel }).await?)
}

#[command(namespace = "Live", reply = Weight)]
pub struct Weigh {
    pub grams: i32,
}

#[payload(namespace = "Live")]
pub struct Weight {
    pub grams: u32,
}

#[consumes(Weigh, endpoint = Depot)]
async fn weigh(weigh: Weigh, seen: State<Seen>) -> Result<Weight> {
    let grams = weigh.grams.try_into()?;
    seen.note(format!("weigh {grams}"));
    Ok(Weight { grams })
}

#[endpoint]
pub struct Courier;

#[command(namespace = "Live")]
pub struct Ship {
    #[session_key]
    pub order_id: String,
    pub fails: bool,
}

#[consumes(Ship, endpoint = Courier, produces(Packed))]
async fn ship(ship: Ship, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    if ship.fails {
        return Err("no van".into());
    }
    seen.note(format!("ship {}", ship.order_id));
    Ok(ctx.publish(Packed { parcel: 0 }).await?)
}

#[endpoint(external, consumes(Remind, Locate))]
pub struct Legacy;

#[command(namespace = "Live")]
pub struct Remind;

#[command(namespace = "Live", reply = Whereabouts)]
pub struct Locate;

#[payload(replies)]
pub enum Whereabouts {
    Found(Weight),
    Lost(Lost),
}

#[payload(namespace = "Live")]
pub struct Lost {
    pub days: u32,
}

#[endpoint(name = "old-bank")]
pub struct OldBank;

#[endpoint(name = "new-bank")]
pub struct NewBank;

#[command(namespace = "Live")]
pub struct Debit {
    #[session_key]
    pub account: u32,
    pub number: u32,
}

#[consumes(Debit, endpoint = OldBank, draining)]
async fn debit_as_before(Debit { account, number }: Debit, seen: State<Seen>) -> Result<()> {
    if account == 0 && seen.stall.load(Ordering::SeqCst) {
        return Err("stalled".into());
    }
    tokio::time::sleep(Duration::from_millis(10)).await;
    seen.note(format!("old {account} {number}"));
    Ok(())
}

#[consumes(Debit, endpoint = NewBank)]
async fn debit(Debit { account, number }: Debit, seen: State<Seen>) {
    seen.note(format!("new {account} {number}"));
}
