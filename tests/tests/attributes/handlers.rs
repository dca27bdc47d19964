//! Arguments and return values, through a running bus.

use std::sync::{Arc, Mutex};

use nimbus_core::store::{Query, Status};
use nimbus_core::{
    Bus, ConsumeContext, Result, Retry, State, command, consumes, endpoint, event, payload,
};

#[endpoint]
struct Desk;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    async fn after(&self, bus: &Bus) -> Vec<String> {
        bus.idle().await;
        self.0.lock().unwrap().clone()
    }
}

#[command(reply = Sum)]
struct AddTax {
    cents: u32,
}

#[payload]
struct Sum {
    cents: u32,
}

#[consumes(AddTax, endpoint = Desk)]
async fn add_tax(
    tax: State<u32>,
    ctx: ConsumeContext,
    command: AddTax,
    log: State<Log>,
) -> Result<Sum, String> {
    log.add(ctx.endpoint());
    let cents = command.cents.checked_add(*tax).ok_or("too much")?;
    Ok(Sum { cents })
}

#[command(reply = BellRung)]
struct RingBell;

#[event]
struct BellRung {
    times: u8,
}

#[consumes(RingBell, endpoint = Desk)]
async fn ring() -> BellRung {
    BellRung { times: 2 }
}

#[event]
struct DoorOpened {
    door: Door,
}

#[event]
struct DoorClosed {
    door: Door,
}

#[consumes(DoorOpened, DoorClosed, endpoint = Desk)]
async fn watch(ctx: ConsumeContext, log: State<Log>) -> Result<()> {
    log.add("called");
    if ctx.is::<DoorOpened>() {
        log.add(format!("opened {}", ctx.message::<DoorOpened>()?.door.0));
    } else {
        log.add(format!("closed {}", ctx.message::<DoorClosed>()?.door.0));
    }
    Ok(())
}

#[event]
struct DoorPainted {
    door: Door,
}

#[consumes(DoorPainted, endpoint = Desk)]
async fn admire(log: State<Log>) {
    log.add("called");
}

/// Any number can be written, and 0 cannot be read.
#[payload]
#[serde(try_from = "u8")]
struct Door(u8);

impl TryFrom<u8> for Door {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        (number > 0)
            .then_some(Self(number))
            .ok_or("there is no door 0")
    }
}

async fn start() -> (Bus, Log) {
    let log = Log::default();
    let builder = Bus::builder().host::<Desk>().partial().retry(Retry::none());
    (
        builder
            .state(log.clone())
            .state(19_u32)
            .start()
            .await
            .unwrap(),
        log,
    )
}

#[tokio::test]
async fn arguments_come_in_any_order_and_the_result_is_the_reply() {
    let (bus, log) = start().await;
    assert_eq!(bus.request(AddTax { cents: 100 }).await.unwrap().cents, 119);
    assert_eq!(bus.request(RingBell).await.unwrap().times, 2);
    assert_eq!(log.after(&bus).await, ["desk"]);
}

#[tokio::test]
async fn an_error_fails_the_message() {
    let (bus, _) = start().await;
    let error = bus.request(AddTax { cents: u32::MAX }).await.err().unwrap();
    assert!(error.to_string().contains("too much"), "{error}");
}

#[tokio::test]
async fn a_handler_of_several_messages_gets_each() {
    let (bus, log) = start().await;
    bus.publish(DoorOpened { door: Door(1) }).await.unwrap();
    bus.idle().await;
    bus.publish(DoorClosed { door: Door(2) }).await.unwrap();
    assert_eq!(
        log.after(&bus).await,
        ["called", "opened 1", "called", "closed 2"]
    );
}

#[tokio::test]
async fn a_handler_without_a_message_argument_is_not_called_for_an_unreadable_body() {
    let (bus, log) = start().await;
    bus.publish(DoorOpened { door: Door(0) }).await.unwrap();
    bus.publish(DoorClosed { door: Door(0) }).await.unwrap();
    bus.publish(DoorPainted { door: Door(0) }).await.unwrap();
    assert_eq!(log.after(&bus).await, [""; 0]);
    let records = bus.store().find(&Query::default()).await.unwrap();
    assert_eq!(records.len(), 3);
    for record in records {
        assert_eq!(record.status, Status::DeadLettered);
        assert!(record.reason.unwrap().contains("there is no door 0"));
    }
}

#[tokio::test]
async fn start_up_knows_the_state_that_a_handler_takes() {
    let builder = Bus::builder()
        .host::<Desk>()
        .partial()
        .state(Log::default());
    let error = builder.start().await.unwrap_err().to_string();
    assert!(
        error.contains("add_tax") && error.contains("u32"),
        "{error}"
    );
}
