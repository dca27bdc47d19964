//! The event that says that a handler gave up on a message.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::contract::gate::Counted;
use crate::contract::{Bodies, Contract, Event, Message};
use crate::envelope::Host;

/// Published when a message has failed for good. It has the name and shape of MassTransit's
/// `Fault<T>`, so a service in either can watch the other.
///
/// A consumer of the fault of a base contract gets the faults of all that implement it.
///
/// ```
/// use nimbus_core::{Fault, consumes, event};
///
/// #[event]
/// pub struct OrderPlaced {
///     pub order_id: String,
/// }
///
/// #[consumes(Fault<OrderPlaced>)]
/// async fn alert(fault: Fault<OrderPlaced>) {
///     for exception in &fault.exceptions {
///         eprintln!("order {}: {}", fault.message.order_id, exception.message);
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "A handler gave up on a message.")]
#[non_exhaustive]
pub struct Fault<T> {
    /// The id of this fault.
    pub fault_id: String,
    /// The id of the message that failed, if it had one.
    #[serde(default)]
    pub faulted_message_id: Option<String>,
    /// When it failed.
    #[serde(with = "timestamp")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub timestamp: SystemTime,
    /// What went wrong.
    #[serde(default, deserialize_with = "null_as_default")]
    pub exceptions: Vec<ExceptionInfo>,
    /// The process in which it failed.
    #[serde(default)]
    pub host: Option<Host>,
    /// The URNs of the message that failed. MyServiceBus leaves them out.
    #[serde(default, deserialize_with = "null_as_default")]
    pub fault_message_types: Vec<String>,
    /// The message that failed.
    pub message: T,
}

/// One error in a [`Fault`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(description = "One error in a fault.")]
#[non_exhaustive]
pub struct ExceptionInfo {
    /// The name of the error's type, in the language of the service that failed.
    #[serde(deserialize_with = "null_as_default")]
    pub exception_type: String,
    /// The error's text.
    #[serde(deserialize_with = "null_as_default")]
    pub message: String,
    /// Where it was raised.
    pub stack_trace: Option<String>,
    /// The program or library that raised it.
    pub source: Option<String>,
    /// The error that caused it.
    pub inner_exception: Option<Box<ExceptionInfo>>,
    /// Further values that the error carried.
    pub data: Option<Map<String, Value>>,
}

#[diagnostic::do_not_recommend]
impl<T: Message> Message for Fault<T> {
    type Itself = Self;
    type Answer = ();
    const COUNTED: Counted = Counted::Never;

    fn contract() -> &'static Contract {
        T::contract().fault_with(Some(Bodies::of::<Self>()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Message> Event for Fault<T> {}

fn null_as_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

mod timestamp {
    use std::time::SystemTime;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use crate::envelope::{format_time, parse_time};

    pub(super) fn serialize<S: Serializer>(
        time: &SystemTime,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format_time(*time))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<SystemTime, D::Error> {
        let text = String::deserialize(deserializer)?;
        parse_time(&text)
            .ok_or_else(|| D::Error::custom(format!("{text:?} is not a date and time")))
    }
}
