//! What a sender wants done, in a form that can wait in a store or an outbox.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Error;
use super::sending::Sending;
use crate::catalog::Kind;
use crate::topology::Topic;
use crate::transport::stored::StoredProperties;
use crate::transport::{Destination, Outgoing};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every parcel is a message"
)]
pub(crate) enum Parcel {
    Message(Letter),
    /// Drops the timer with this id.
    Cancel(String),
}

/// A composed message.
#[derive(Clone, Debug)]
pub(crate) struct Letter {
    pub(crate) outgoing: Outgoing,
    pub(crate) session_key: Option<String>,
    /// When to send it, if it is scheduled.
    pub(crate) due: Option<SystemTime>,
    /// When a broker may drop it. Its time to live is what is left of that when it leaves.
    pub(crate) expires: Option<SystemTime>,
    pub(crate) sending: Sending,
}

impl Letter {
    pub(crate) fn message_id(&self) -> &str {
        (self.outgoing.properties.message_id.as_deref()).unwrap_or_default()
    }

    pub(crate) fn lane(&self) -> &str {
        self.session_key.as_deref().unwrap_or(self.message_id())
    }
}

impl Parcel {
    /// Parcels of one lane must be delivered in order.
    pub(crate) fn lane(&self) -> &str {
        match self {
            Self::Message(letter) if letter.due.is_some() => letter.message_id(),
            Self::Message(letter) => letter.lane(),
            Self::Cancel(message_id) => message_id,
        }
    }

    pub(crate) fn is_reply(&self) -> bool {
        matches!(self, Self::Message(letter)
            if matches!(letter.outgoing.destination, Destination::Address { .. }))
    }

    /// Whether it schedules or cancels the message with this id.
    pub(crate) fn is_about_timer(&self, message_id: &str) -> bool {
        !matches!(self, Self::Message(Letter { due: None, .. })) && self.lane() == message_id
    }

    pub(crate) fn to_text(&self) -> Result<String, Error> {
        (serde_json::to_string(self))
            .map_err(|error| Error::Usage(format!("a message cannot be stored: {error}")))
    }

    pub(crate) fn from_text(text: &str) -> Result<Self, Error> {
        serde_json::from_str(text).map_err(|error| {
            Error::Usage(format!(
                "a stored message cannot be read, perhaps because a newer Nimbus wrote it: {error}"
            ))
        })
    }
}

/// A variant's name holds its version. Fields are only ever added, with a default.
#[derive(Serialize, Deserialize)]
enum Stored {
    #[serde(rename = "message-1")]
    Message {
        to: Box<StoredDestination>,
        envelope: String,
        properties: Box<StoredProperties>,
        handler_of: Option<String>,
        session_key: Option<String>,
        due: Option<SystemTime>,
        expires: Option<SystemTime>,
    },
    #[serde(rename = "cancel-1")]
    Cancel(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredDestination {
    Topic {
        name: String,
        kind: Kind,
        bases: Vec<String>,
    },
    Address {
        address: String,
        reply_to: Option<String>,
    },
    Error(String),
    Skipped(String),
}

impl From<Parcel> for Stored {
    fn from(parcel: Parcel) -> Self {
        let letter = match parcel {
            Parcel::Message(letter) => letter,
            Parcel::Cancel(message_id) => return Self::Cancel(message_id),
        };
        // Its span ends here, and whoever sends it opens another.
        letter.sending.take();
        let outgoing = letter.outgoing;
        let to = match outgoing.destination {
            Destination::Topic(topic) => {
                let Topic { name, kind, bases } = Arc::unwrap_or_clone(topic);
                StoredDestination::Topic { name, kind, bases }
            }
            Destination::Address { address, reply_to } => {
                StoredDestination::Address { address, reply_to }
            }
            Destination::Error(endpoint) => StoredDestination::Error(endpoint.to_string()),
            Destination::Skipped(endpoint) => StoredDestination::Skipped(endpoint.to_string()),
        };
        Self::Message {
            to: Box::new(to),
            // The bus wrote it, as UTF-8.
            envelope: String::from_utf8_lossy(&outgoing.bytes).into_owned(),
            properties: Box::new(outgoing.properties.into()),
            handler_of: outgoing.handler_of.as_deref().map(str::to_owned),
            session_key: letter.session_key,
            due: letter.due,
            expires: letter.expires,
        }
    }
}

impl From<Stored> for Parcel {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Cancel(message_id) => Self::Cancel(message_id),
            Stored::Message {
                to,
                envelope,
                properties,
                handler_of,
                session_key,
                due,
                expires,
            } => Self::Message(Letter {
                outgoing: Outgoing {
                    properties: (*properties).into(),
                    handler_of: handler_of.map(Arc::from),
                    ..Outgoing::new((*to).into(), envelope.into())
                },
                session_key,
                due,
                expires,
                sending: Sending::default(),
            }),
        }
    }
}

impl From<StoredDestination> for Destination {
    fn from(stored: StoredDestination) -> Self {
        match stored {
            StoredDestination::Topic { name, kind, bases } => {
                Self::Topic(Arc::new(Topic { name, kind, bases }))
            }
            StoredDestination::Address { address, reply_to } => Self::Address { address, reply_to },
            StoredDestination::Error(endpoint) => Self::Error(endpoint.into()),
            StoredDestination::Skipped(endpoint) => Self::Skipped(endpoint.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    const VERSION_1: &str = r#"{"message-1":{"to":{"topic":{"name":"Shop:Charge","kind":"command","bases":["Shop:Audited"]}},"envelope":"{\"é\":1}","properties":{"message_id":"7","headers":[["tenant","acme"]]},"handler_of":"billing","session_key":"A-1","due":{"secs_since_epoch":9,"nanos_since_epoch":5},"expires":null}}"#;

    #[test]
    fn version_1_is_read_and_written() {
        let parcel = Parcel::from_text(VERSION_1).unwrap();
        assert_eq!(parcel.to_text().unwrap(), VERSION_1);
        let Parcel::Message(letter) = &parcel else {
            panic!("{parcel:?}")
        };
        assert_eq!(letter.outgoing.bytes, "{\"é\":1}");
        assert_eq!(letter.due, Some(UNIX_EPOCH + Duration::new(9, 5)));
        assert_eq!((parcel.lane(), letter.lane()), ("7", "A-1"));
        assert_eq!(
            Parcel::from_text(r#"{"cancel-1":"7"}"#).unwrap().lane(),
            "7"
        );
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        let error = Parcel::from_text(r#"{"message-2":{}}"#).unwrap_err();
        assert!(error.to_string().contains("newer Nimbus"), "{error}");
    }
}
