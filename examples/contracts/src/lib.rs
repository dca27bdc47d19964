//! The shop's messages: all that its services know of each other.

use nimbus_core::{command, event, payload};

/// Starts an order.
#[command(namespace = "Shop.Ordering")]
#[derive(Clone, Debug, PartialEq)]
pub struct PlaceOrder {
    #[session_key]
    pub order_id: String,
    pub customer: String,
    pub lines: Vec<OrderLine>,
}

/// One article of an order.
#[payload]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderLine {
    pub sku: String,
    pub quantity: u32,
    pub price_cents: u64,
}

/// Asks how far an order has come.
#[command(namespace = "Shop.Ordering", reply = OrderProgress)]
#[derive(Clone, Debug, PartialEq)]
pub struct TrackOrder {
    pub order_id: String,
}

/// How far an order has come.
#[payload(namespace = "Shop.Ordering")]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderProgress {
    pub status: OrderStatus,
    /// How many events the order has had.
    pub changes: u32,
}

#[payload(names)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OrderStatus {
    #[default]
    Placed,
    OnHold,
    Paid,
    Shipped,
    Cancelled,
}

/// The base of every event about an order. They all have its session key.
#[event(namespace = "Shop.Ordering")]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderChanged {
    #[session_key]
    pub order_id: String,
}

/// The shop has accepted an order.
#[event(namespace = "Shop.Ordering", implements(OrderChanged))]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderPlaced {
    pub order_id: String,
    pub lines: Vec<OrderLine>,
}

/// Sends out the goods that were reserved for an order.
#[command(namespace = "Shop.Inventory")]
#[derive(Clone, Debug, PartialEq)]
pub struct ShipOrder {
    #[session_key]
    pub order_id: String,
}

/// An order has left the warehouse.
#[event(namespace = "Shop.Inventory", implements(OrderChanged))]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderShipped {
    pub order_id: String,
}

/// Takes an order's total from the customer's card.
#[command(namespace = "Shop.Billing")]
#[derive(Clone, Debug, PartialEq)]
pub struct ChargePayment {
    #[session_key]
    pub order_id: String,
    pub customer: String,
    pub amount_cents: u64,
}

/// An order is paid for.
#[event(namespace = "Shop.Billing", implements(OrderChanged))]
#[derive(Clone, Debug, PartialEq)]
pub struct PaymentCharged {
    pub order_id: String,
    pub amount_cents: u64,
}

/// Sends the invoice for what an order was charged.
#[command(namespace = "Shop.Billing")]
#[derive(Clone, Debug, PartialEq)]
pub struct SendInvoice {
    #[session_key]
    pub order_id: String,
}

/// Sets the most that one order of a customer may cost.
#[command(namespace = "Shop.Billing")]
#[derive(Clone, Debug, PartialEq)]
pub struct SetCardLimit {
    pub customer: String,
    pub limit_cents: u64,
}

/// Cancels an order, unless it has been paid for.
#[command(namespace = "Shop.Ordering")]
#[derive(Clone, Debug, PartialEq)]
pub struct ExpireOrder {
    #[session_key]
    pub order_id: String,
}

/// An order was not paid for in time.
#[event(namespace = "Shop.Ordering", implements(OrderChanged))]
#[derive(Clone, Debug, PartialEq)]
pub struct OrderCancelled {
    pub order_id: String,
}

/// Gives back what an order was charged.
#[command(namespace = "Shop.Billing")]
#[derive(Clone, Debug, PartialEq)]
pub struct RefundPayment {
    #[session_key]
    pub order_id: String,
}
