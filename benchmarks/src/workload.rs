//! The message that every side sends: a 200-byte body in a full envelope.

use std::collections::BTreeMap;
use std::time::SystemTime;

use nimbus_core::__tooling::envelope::{format_time, new_id};
use nimbus_core::Host;
use nimbus_core::payload;
use serde::{Deserialize, Serialize};

/// Declares a struct with the benchmark's body.
#[macro_export]
macro_rules! order {
    ($(#[$attribute:meta])* $name:ident $(, #[$key:meta])?) => {
        $(#[$attribute])*
        pub struct $name {
            $(#[$key])?
            pub order_id: String,
            pub customer: String,
            pub amount_cents: u64,
            pub currency: String,
            pub express: bool,
            pub skus: Vec<String>,
            pub note: String,
        }

        impl $name {
            pub fn new(number: u64) -> Self {
                Self {
                    order_id: format!("order-{number:07}"),
                    customer: "customer-0042".into(),
                    amount_cents: 421_900,
                    currency: "EUR".into(),
                    express: true,
                    skus: vec!["KETTLE-01".into(), "TEAPOT-07".into()],
                    note: "Leave the parcel by the back door, under the bench".into(),
                }
            }
        }
    };
}

order!(
    #[payload]
    Order
);

/// The envelope as plain serde reads and writes it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlainEnvelope {
    message_id: String,
    request_id: Option<String>,
    correlation_id: Option<String>,
    conversation_id: Option<String>,
    initiator_id: Option<String>,
    source_address: Option<String>,
    destination_address: Option<String>,
    response_address: Option<String>,
    fault_address: Option<String>,
    message_type: Vec<String>,
    pub message: Order,
    expiration_time: Option<String>,
    sent_time: Option<String>,
    headers: BTreeMap<String, String>,
    host: Host,
}

/// A new envelope with the same fields as one that the bus writes.
pub fn plain_bytes(number: u64) -> Vec<u8> {
    let id = new_id();
    let envelope = PlainEnvelope {
        message_id: id.to_string(),
        request_id: None,
        correlation_id: None,
        conversation_id: Some(id.to_string()),
        initiator_id: None,
        source_address: Some("loopback://localhost/orders".into()),
        destination_address: Some("loopback://localhost/Bench:PlaceOrder".into()),
        response_address: None,
        fault_address: None,
        message_type: vec!["urn:message:Bench:PlaceOrder".into()],
        message: Order::new(number),
        expiration_time: None,
        sent_time: Some(format_time(SystemTime::now())),
        headers: BTreeMap::new(),
        host: Host::current().clone(),
    };
    serde_json::to_vec(&envelope).expect("an envelope")
}

pub fn read_plain(bytes: &[u8]) -> Order {
    serde_json::from_slice::<PlainEnvelope>(bytes)
        .expect("an envelope")
        .message
}
