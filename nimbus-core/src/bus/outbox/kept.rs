//! What the inbox keeps of a run. Fields are only ever added, with a default.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bus::Error;
use crate::bus::parcel::Parcel;
use crate::bus::run::{OutsideJob, Produced, ReplyBody};
use crate::outbox::Handled;
use crate::transport::Destination;

/// [`Handled::unsent`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Unsent<P = Parcel> {
    #[serde(rename = "unsent-1")]
    V1 {
        /// The consumed message's, which a mark may hold only as a hash.
        message_id: String,
        parcels: Vec<P>,
    },
}

/// [`Handled::answer`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    #[serde(rename = "answer-1")]
    V1 {
        reply: Option<ReplyBody>,
        handoff: Option<OutsideJob>,
    },
}

/// The reply is kept without its envelope, since a copy of the request may name another address.
pub(crate) fn keep(
    message_id: &str,
    produced: &Produced,
    reply: Option<ReplyBody>,
) -> Result<Handled, Error> {
    let is_reply = |parcel: &Parcel| {
        matches!(parcel, Parcel::Message(letter)
            if matches!(letter.outgoing.destination, Destination::Address { .. }))
    };
    let parcels = Vec::from_iter(produced.parcels.iter().filter(|each| !is_reply(each)));
    let (message_id, handoff) = (message_id.to_owned(), produced.handoff.clone());
    let unsent = (!parcels.is_empty()).then_some(Unsent::V1 {
        message_id,
        parcels,
    });
    let answer = (reply.is_some() || handoff.is_some()).then_some(Answer::V1 { reply, handoff });
    Ok(Handled {
        unsent: unsent.map(write).transpose()?,
        answer: answer.map(write).transpose()?,
    })
}

fn write(kept: impl Serialize) -> Result<String, Error> {
    (serde_json::to_string(&kept))
        .map_err(|error| Error::Usage(format!("what it sent cannot be stored: {error}")))
}

pub(crate) fn read<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        Error::Usage(format!(
            "a row of the inbox cannot be read, perhaps because a newer Nimbus wrote it: {error}"
        ))
    })
}
