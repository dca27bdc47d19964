//! The service that the captures were recorded from, written again in Rust.

use std::sync::Mutex;

use nimbus_core::{
    BusBuilder, ConsumeContext, Fault, Result, State, command, consumes, endpoint, event, payload,
};

/// For each run of a handler: its endpoint, and a value from the message.
#[derive(Default)]
pub struct Seen(pub std::sync::Arc<Mutex<Vec<(String, String)>>>);

impl Seen {
    fn note(&self, ctx: &ConsumeContext, value: impl ToString) {
        self.0
            .lock()
            .unwrap()
            .push((ctx.endpoint().to_owned(), value.to_string()));
    }
}

macro_rules! endpoints {
    ($($type:ident = $name:literal,)*) => {
        $(#[endpoint(name = $name)] struct $type;)*

        pub fn host_all(builder: BusBuilder) -> BusBuilder {
            builder$(.host::<$type>())*
        }
    };
}

endpoints! {
    Charging = "ChargeCard",
    Statuses = "CheckOrderStatus",
    Audit = "OrderAudit",
    Losses = "OrderLost",
    Submissions = "OrderSubmitted",
    Parcels = "ParcelEvent",
    Placing = "PlaceOrder",
    Submitting = "SubmitOrder",
    Tracing = "TracedCommand",
    Watcher = "fault-watcher",
    Overridden = "overridden",
}

#[command(namespace = "Shop.Contracts")]
pub struct ChargeCard {
    order_id: String,
}

#[consumes(ChargeCard, endpoint = Charging)]
async fn charge(command: ChargeCard, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    seen.note(&ctx, command.order_id);
    Err("Gateway timed out".into())
}

#[payload(namespace = "Shop.Contracts")]
pub struct OrderStatus {
    pub order_id: String,
    pub status: String,
}

#[command(namespace = "Shop.Contracts", reply = OrderStatus)]
pub struct CheckOrderStatus {
    pub order_id: String,
    pub fail: bool,
}

#[consumes(CheckOrderStatus, endpoint = Statuses)]
async fn check(
    request: CheckOrderStatus,
    ctx: ConsumeContext,
    seen: State<Seen>,
) -> Result<OrderStatus> {
    seen.note(&ctx, &request.order_id);
    if request.fail {
        return Err("Order not found".into());
    }
    Ok(OrderStatus {
        order_id: request.order_id,
        status: "Shipped".to_owned(),
    })
}

#[event(namespace = "Shop.Contracts")]
pub struct IAuditable {
    actor: String,
}

#[event(namespace = "Shop.Contracts")]
pub struct IOrderEvent {
    order_id: String,
}

#[event(namespace = "Shop.Contracts")]
pub struct OrderEventBase {
    order_id: String,
}

#[event(
    namespace = "Shop.Contracts",
    implements(OrderEventBase, IOrderEvent, IAuditable)
)]
pub struct OrderShipped {
    order_id: String,
    actor: String,
}

#[event(
    namespace = "Shop.Contracts",
    implements(OrderEventBase, IOrderEvent, IAuditable)
)]
pub struct OrderLost {
    order_id: String,
    actor: String,
}

#[consumes(IAuditable, endpoint = Audit)]
async fn audit(event: IAuditable, ctx: ConsumeContext, seen: State<Seen>) {
    seen.note(&ctx, event.actor);
}

#[consumes(OrderLost, endpoint = Losses)]
async fn lose(event: OrderLost, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    seen.note(&ctx, event.actor);
    Err("Lost for good".into())
}

#[event(namespace = "Shop.Contracts")]
pub struct OrderSubmitted {
    customer_name: String,
}

#[consumes(OrderSubmitted, endpoint = Submissions)]
async fn submitted(event: OrderSubmitted, ctx: ConsumeContext, seen: State<Seen>) {
    seen.note(&ctx, event.customer_name);
}

#[event(namespace = "Shop.Contracts")]
pub struct IParcelEvent;

#[event(namespace = "Shop.Contracts", implements(IParcelEvent))]
pub struct IParcelDelivered;

#[event(namespace = "Shop.Contracts")]
pub struct ParcelBase;

#[event(namespace = "Shop.Contracts", implements(ParcelBase))]
pub struct ParcelMid;

#[event(namespace = "Shop.Contracts", implements(ParcelMid, IParcelDelivered))]
pub struct ParcelLeaf;

#[consumes(IParcelEvent, endpoint = Parcels)]
async fn track() {}

#[command(namespace = "Shop.Contracts")]
pub struct PlaceOrder {
    order_id: String,
}

#[event(namespace = "Shop.Contracts")]
pub struct OrderPlaced {
    order_id: String,
}

#[consumes(PlaceOrder, endpoint = Placing, produces(OrderPlaced))]
async fn place(command: PlaceOrder, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    seen.note(&ctx, &command.order_id);
    Ok(ctx
        .publish(OrderPlaced {
            order_id: command.order_id,
        })
        .await?)
}

#[command(namespace = "Shop.Contracts")]
pub struct SubmitOrder {
    sku: String,
}

#[consumes(SubmitOrder, endpoint = Submitting)]
async fn submit(command: SubmitOrder, ctx: ConsumeContext, seen: State<Seen>) {
    seen.note(&ctx, command.sku);
}

#[command(namespace = "Shop.Contracts")]
pub struct TracedCommand {
    n: u32,
}

#[event(namespace = "Shop.Contracts")]
pub struct TracedEvent {
    n: u32,
}

#[consumes(TracedCommand, endpoint = Tracing, produces(TracedEvent))]
async fn trace(command: TracedCommand, ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    seen.note(&ctx, command.n);
    Ok(ctx.publish(TracedEvent { n: command.n + 1 }).await?)
}

#[consumes(Fault<ChargeCard>, Fault<IOrderEvent>, endpoint = Watcher)]
async fn watch(ctx: ConsumeContext, seen: State<Seen>) -> Result<()> {
    let order_id = if ctx.is::<Fault<ChargeCard>>() {
        ctx.message::<Fault<ChargeCard>>()?.message.order_id
    } else {
        ctx.message::<Fault<IOrderEvent>>()?.message.order_id
    };
    seen.note(&ctx, order_id);
    Ok(())
}

#[event(
    namespace = "Shop.Contracts",
    urn = "urn:message:shop:both",
    topic = "shop-both"
)]
pub struct BothOverridden {
    n: u32,
}

#[consumes(BothOverridden, endpoint = Overridden)]
async fn overridden(event: BothOverridden, ctx: ConsumeContext, seen: State<Seen>) {
    seen.note(&ctx, event.n);
}
