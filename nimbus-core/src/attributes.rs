//! The attributes, documented where their examples can run.

/// Marks a struct as a command: it asks for work, and has exactly one consumer.
///
/// The struct gets serde's traits, with camelCase keys, and a JSON Schema. Its doc comment becomes
/// its description in the catalog. Every option is optional:
///
/// | Option | Meaning |
/// |---|---|
/// | `namespace = "Shop.Billing"`, `name = "..."` | Its wire identity. The defaults are the package's name (`shop-contracts` gives `Shop.Contracts`) and the struct's. |
/// | `urn = "..."`, `topic = "..."` | Full overrides, for a contract that another system has named. |
/// | `implements(A, B)` | Its base contracts. A consumer of `A` reads the same body as an `A`. |
/// | `reply = Receipt` | What its handler returns: a [`payload`] or an [`event`]. |
/// | `local` | Its handler is in this crate, so the compiler refuses a library that has none. |
/// | `allow(vague-name)` | Advice of the catalog that does not apply to it. |
/// | `crate = path` | Where `nimbus-core` is, if it is not a direct dependency. |
///
/// Messages whose `#[session_key]` fields are equal are handled in order.
///
/// ```
/// use nimbus_core::{command, payload};
///
/// /// Takes an order's total from the customer's card.
/// #[command(namespace = "Shop.Billing", reply = Receipt)]
/// #[derive(Debug)]
/// pub struct ChargePayment {
///     #[session_key]
///     pub order_id: String,
///     pub amount_cents: u64,
/// }
///
/// #[payload(namespace = "Shop.Billing")]
/// pub struct Receipt {
///     pub number: u64,
/// }
/// ```
pub use nimbus_macros::command;

/// Marks a struct as an event: it says that something happened, to any number of consumers.
///
/// It takes the options of [`command`], except `reply` and `local`.
///
/// ```
/// use nimbus_core::event;
///
/// #[event]
/// pub struct OrderChanged {
///     #[session_key]
///     pub order_id: String,
/// }
///
/// /// Consumers of `OrderChanged` get this too, and it has the same session key.
/// #[event(implements(OrderChanged))]
/// pub struct OrderShipped {
///     pub order_id: String,
///     pub carrier: String,
/// }
/// ```
pub use nimbus_macros::event;

/// Marks a struct or an enum as a part of a message, or as a command's reply.
///
/// | Option | Meaning |
/// |---|---|
/// | `names` | Writes an enum without fields by name, not by number. |
/// | `namespace`, `name`, `urn` | Its wire identity as a reply, with the defaults of [`command`]. |
/// | `crate = path` | Where `nimbus-core` is, if it is not a direct dependency. |
///
/// ```
/// use nimbus_core::{event, payload};
///
/// #[payload(names)]
/// pub enum Carrier {
///     Post,
///     Courier,
/// }
///
/// #[event]
/// pub struct ParcelSent {
///     pub carrier: Carrier,
/// }
/// ```
pub use nimbus_macros::payload;

/// Marks a unit struct as an endpoint: one logical service with one queue, however many replicas run.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "..."` | Its name, and its queue's. The default is the struct's in kebab-case. |
/// | `produces(A, B)` | What it sends outside handlers. |
/// | `external` | The service is written elsewhere. It counts in every rule, and is never hosted here. |
/// | `consumes(A, B)` | What an `external` endpoint consumes. |
/// | `crate = path` | Where `nimbus-core` is, if it is not a direct dependency. |
///
/// ```
/// use nimbus_core::{Endpoint, endpoint};
///
/// #[endpoint]
/// pub struct OrderHistory;
///
/// assert_eq!(OrderHistory::NAME, "order-history");
/// ```
pub use nimbus_macros::endpoint;

/// Marks a free `async fn` as a consumer of one message, or of several.
///
/// Its arguments, in any order and each optional, are the message, `ConsumeContext` and any
/// number of `State<T>`. It returns `()`, or its command's reply, or a `Result` of that with any
/// error that converts to a [`BoxError`](crate::BoxError). It stays an ordinary function.
///
/// | Option | Meaning |
/// |---|---|
/// | `A, B` | The messages, first. With several, it takes none as an argument and reads `ctx.message::<A>()`. |
/// | `endpoint = Billing` | The default is the package's only [`endpoint`], or one named after the package if it has none. |
/// | `produces(A, B)` | What it sends, publishes or requests, for the catalog. Anything else is warned about once at run time. |
/// | `draining` | It only empties its queue: it is not subscribed, and does not count as a consumer. |
/// | `crate = path` | Where `nimbus-core` is, if it is not a direct dependency. |
///
/// A second consumer of a command does not compile:
///
/// ```compile_fail,E0277
/// use nimbus_core::{command, consumes};
///
/// #[command]
/// pub struct ChargePayment;
///
/// #[consumes(ChargePayment)]
/// async fn charge() {}
///
/// #[consumes(ChargePayment)]
/// async fn charge_again() {}
/// ```
pub use nimbus_macros::consumes;

/// Says which endpoints this program runs. It goes in a binary's `main.rs`.
///
/// The program's bus then hosts these, and not every endpoint that it happens to link. Once one
/// program of a workspace has this line, `nb check` holds that each endpoint with handlers has
/// exactly one program, which links all of its handlers.
///
/// ```standalone_crate
/// # use nimbus_core::endpoint;
/// #[endpoint]
/// pub struct Billing;
///
/// nimbus_core::hosts!(Billing);
/// # assert_eq!(nimbus_core::catalog::Catalog::collect().programs[0].hosts[0].endpoint, "billing");
/// ```
///
/// | Written | Meaning |
/// |---|---|
/// | `hosts!();` | The program only sends. |
/// | `shared(A, B)` | It runs these beside the program that owns them, as an all-in-one build does. |
/// | `crate = path` | Where `nimbus-core` is, if it is not a direct dependency. |
///
/// Several lines add up, so one can stand under a `#[cfg]`. The line also brings the workspace's
/// `deny` and `allow` to the check at start-up.
pub use nimbus_macros::hosts;
