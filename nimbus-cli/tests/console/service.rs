//! A real bus on a test's store.

use std::sync::{Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use nimbus_core::{Bus, ConsumeContext, Result, Retry, SendOptions, command, consumes, endpoint};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::shop::{Shop, block_on};

/// What every test's handlers have done, as `ORDER/INSTALMENT`. Each test has orders of its own.
static CHARGED: Mutex<Vec<String>> = Mutex::new(Vec::new());
static WORKING_CARDS: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[command(namespace = "Shop.Billing")]
struct ChargePayment {
    #[session_key]
    order_id: String,
    instalment: u32,
    /// With one, the card is declined until it is mended.
    note: Option<String>,
}

#[command(namespace = "Shop.Billing")]
struct ImportLedger {
    #[session_key]
    order_id: String,
}

#[endpoint(produces(ChargePayment, ImportLedger))]
struct Billing;

#[consumes(ChargePayment)]
async fn charge(payment: ChargePayment) -> Result<()> {
    match payment.note {
        Some(note) if !WORKING_CARDS.lock().unwrap().contains(&payment.order_id) => {
            return Err(format!("declined: {note}").into());
        }
        _ => CHARGED
            .lock()
            .unwrap()
            .push(format!("{}/{}", payment.order_id, payment.instalment)),
    }
    Ok(())
}

#[consumes(ImportLedger)]
async fn import(_: ImportLedger, context: ConsumeContext) -> Result<()> {
    let _ticket = context.hand_off("ledger import", Duration::from_hours(1));
    Ok(())
}

pub(crate) fn mend_card(order: &str) {
    WORKING_CARDS.lock().unwrap().push(order.to_owned());
}

/// The instalments of an order that were charged, in order.
pub(crate) fn charged(order: &str) -> Vec<u32> {
    let (charged, start) = (CHARGED.lock().unwrap(), format!("{order}/"));
    (charged
        .iter()
        .filter_map(|each| each.strip_prefix(&start)?.parse().ok()))
    .collect()
}

enum Request {
    Charge(ChargePayment, SendOptions),
    Import(ImportLedger),
}

/// Runs the endpoint `billing` until it is dropped.
pub(crate) struct Service {
    running: Option<(UnboundedSender<Request>, JoinHandle<()>)>,
    answers: mpsc::Receiver<()>,
}

impl Service {
    pub(crate) fn start(shop: &Shop) -> Self {
        let ((requests, mut asked), (answer, answers)) = (unbounded_channel(), mpsc::channel());
        let url = shop.url.clone();
        let run = async move || -> Result<()> {
            let store = nimbus_resolver::connect(url).await?;
            let builder = Bus::builder().store(store).version("1.4.2");
            let bus = builder.retry(Retry::none()).start().await?;
            answer.send(())?;
            while let Some(request) = asked.recv().await {
                match request {
                    Request::Charge(payment, options) => bus.send_with(payment, options).await?,
                    Request::Import(ledger) => bus.send(ledger).await?,
                }
                answer.send(())?;
            }
            bus.shutdown().await?;
            Ok(())
        };
        let thread = std::thread::spawn(move || block_on(run()).unwrap());
        answers.recv().unwrap();
        let running = Some((requests, thread));
        Self { running, answers }
    }

    fn ask(&self, request: Request) {
        assert!(self.running.as_ref().unwrap().0.send(request).is_ok());
        self.answers.recv().unwrap();
    }

    pub(crate) fn charge(&self, order: &str, instalment: u32, note: Option<&str>) {
        self.ask(Request::Charge(
            payment(order, instalment, note),
            SendOptions::new(),
        ));
    }

    pub(crate) fn charge_after(&self, order: &str, delay: Duration) {
        self.ask(Request::Charge(
            payment(order, 1, None),
            SendOptions::new().delay(delay),
        ));
    }

    pub(crate) fn import(&self, order: &str) {
        let order_id = order.to_owned();
        self.ask(Request::Import(ImportLedger { order_id }));
    }
}

fn payment(order: &str, instalment: u32, note: Option<&str>) -> ChargePayment {
    ChargePayment {
        order_id: order.to_owned(),
        instalment,
        note: note.map(str::to_owned),
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.running.take() {
            drop(requests);
            assert!(thread.join().is_ok() || std::thread::panicking());
        }
    }
}
