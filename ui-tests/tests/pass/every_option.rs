//! Every option once, under the strictest lints.

#![deny(warnings, missing_docs, unused_qualifications)]
#![forbid(unsafe_code)]

use nimbus_core::{
    ConsumeContext, Fault, Result, State, command, consumes, endpoint, event, payload,
};

/// A base.
#[event(urn = "urn:message:shop:changed", topic = "changed", allow(vague-name))]
pub struct OrderChanged {
    /// The key.
    #[session_key]
    pub order_id: u32,
}

/// A child.
#[event(implements(OrderChanged), crate = ::nimbus_core)]
#[derive(Clone, Debug)]
pub struct OrderPaid {
    /// The key of its base.
    pub order_id: u32,
    /// A nested value.
    pub methods: Page<Method>,
}

/// A generic payload.
#[payload]
#[derive(Clone, Debug)]
pub struct Page<T> {
    /// Its items.
    pub items: Vec<T>,
    /// More of them.
    pub next: Option<Box<Page<T>>>,
}

/// An enum.
#[payload(names)]
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// By card.
    Card,
}

/// A request.
#[command(namespace = "Shop.Billing", name = "Pay", reply = Receipt, local)]
pub struct PayOrder;

/// A reply.
#[payload(namespace = "Shop.Billing", name = "PaymentReceipt")]
pub struct Receipt {
    /// Its number.
    pub number: u32,
}

/// A service.
#[endpoint(name = "billing-eu", produces(PayOrder))]
pub struct Billing;

/// A service that is written elsewhere.
#[endpoint(external, consumes(OrderPaid), produces(OrderChanged))]
pub struct Ledger;

#[consumes(PayOrder, endpoint = Billing, produces(OrderPaid))]
async fn pay(number: State<u32>, ctx: ConsumeContext, _command: PayOrder) -> Result<Receipt> {
    ctx.publish(OrderChanged { order_id: 1 }).await?;
    Ok(Receipt { number: *number })
}

#[consumes(OrderChanged, Fault<PayOrder>, draining)]
async fn forget() {}

fn main() {}
