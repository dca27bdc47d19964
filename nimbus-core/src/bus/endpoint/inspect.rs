//! What a delivery is, and whether handlers can run it.

use std::mem;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::Endpoint;
use super::machine::{Gained, Provenance};
use super::work::{Progress, SetAside, Work};
use crate::bus::hosted::Hosted;
use crate::bus::incoming::{Incoming, stated_id};
use crate::store::{Arrival, Claimed, Status};
use crate::transport::{Delivery, Properties};
use crate::{Envelope, ReadError, envelope};

/// Only so much of a foreign URN is compared and quoted.
const LONGEST_URN: usize = 300;

/// Takes the content of a delivery, and gives the work that it needs.
pub(super) fn delivered(
    endpoint: &Endpoint,
    delivery: &mut Delivery,
    now: SystemTime,
) -> (Box<Work>, Provenance) {
    let (bytes, properties) = (
        mem::take(&mut delivery.bytes),
        mem::take(&mut delivery.properties),
    );
    let work = inspect(&endpoint.hosted, bytes, properties, None, now);
    let in_envelope = (work.incoming.as_ref()).and_then(|it| it.envelope.message_id());
    let provenance = Provenance {
        interruptions: delivery.interruptions,
        is_nameless: in_envelope != Some(&work.arrival.message_id)
            && stated_id(in_envelope, &work.arrival.properties).is_none(),
    };
    (work, provenance)
}

/// Gives the work that a record from the store still needs.
pub(super) fn claimed(endpoint: &Endpoint, record: Claimed, now: SystemTime) -> Gained<Box<Work>> {
    let recorded = Some((record.message_id, record.session));
    let mut work = inspect(
        &endpoint.hosted,
        record.bytes,
        record.properties,
        recorded,
        now,
    );
    work.arrival.ordered = record.ordered;
    work.may_expire = !record.resubmitted;
    work.resume(endpoint, &record.attempts);
    work.restore(endpoint, record.notes.as_deref(), record.handoffs);
    Gained {
        work,
        was_interrupted: record.interrupted,
        starts: record.starts,
        has_waited: record.notes.is_some(),
    }
}

/// Gives the work that a copy of a recorded message would need.
pub(super) fn repeated(endpoint: &Endpoint, copy: &Arrival, now: SystemTime) -> Box<Work> {
    let (bytes, properties) = (copy.bytes.clone(), copy.properties.clone());
    inspect(&endpoint.hosted, bytes, properties, None, now)
}

/// The id under which a delivery will be recorded, if it has one.
pub(crate) fn message_id_of(
    hosted: &Hosted,
    bytes: &Bytes,
    properties: &Properties,
) -> Option<Arc<str>> {
    let envelope = read(hosted, bytes, properties).ok();
    stated_id(envelope.as_ref().and_then(Envelope::message_id), properties)
}

/// `recorded` is the id and the session that the store has for it, which stand whatever it says.
fn inspect(
    hosted: &Hosted,
    bytes: Bytes,
    properties: Properties,
    recorded: Option<(Arc<str>, Option<Arc<str>>)>,
    now: SystemTime,
) -> Box<Work> {
    let contracts = &hosted.shared.contracts;
    let arrival = |id: Arc<str>, session: Option<Arc<str>>, bytes: Bytes, properties| Arrival {
        ordered: hosted.settings.ordered && session.is_some(),
        session,
        properties,
        ..Arrival::new(id, bytes, now)
    };
    let mut incoming = match read(hosted, &bytes, &properties) {
        Ok(envelope) => Incoming::new(contracts, envelope, &properties),
        Err(error) => {
            let (id, session) = recorded.unwrap_or_else(|| {
                let id = stated_id(None, &properties).unwrap_or_else(envelope::new_id);
                (
                    id,
                    envelope::session_of_unreadable(&properties.headers).map(Arc::from),
                )
            });
            let mut work = Work::new(arrival(id, session, bytes, properties), None);
            let reason = format!("the envelope is unreadable: {error}");
            work.set_aside = Some(SetAside::blocking(Status::DeadLettered, reason));
            return work;
        }
    };
    if let Some(recorded) = recorded {
        (incoming.id, incoming.session) = recorded;
    }
    let incoming = Arc::new(incoming);
    let conversation = |id: &str| match *id == *incoming.id {
        true => Arc::clone(&incoming.id),
        false => envelope::canonical_key(id).into(),
    };
    let arrival = Arrival {
        conversation_id: incoming.envelope.conversation_id().map(conversation),
        is_request: incoming.is_request(),
        ..arrival(
            Arc::clone(&incoming.id),
            incoming.session.clone(),
            bytes,
            properties,
        )
    };
    let mut work = Work::new(arrival, Some(Arc::clone(&incoming)));
    for (position, urn) in incoming.envelope.message_types().enumerate() {
        let known = contracts.get(urn);
        if position == 0 {
            work.arrival.message_type = known.map_or_else(|| urn.into(), |it| Arc::clone(&it.urn));
        }
        let Some(known) = known else { continue };
        for &handler in hosted.handlers_of(known) {
            if work.handlers.iter().all(|each| each.handler != handler) {
                work.handlers.push(Progress::new(handler));
            }
        }
    }
    work.has_one_handler = work.handlers.len() == 1;
    work.set_aside = match &work.arrival.properties.defect {
        Some(defect) => Some(SetAside::blocking(Status::DeadLettered, defect.clone())),
        None => (work.handlers.is_empty()).then(|| unsupported(hosted, &incoming.envelope)),
    };
    work
}

fn read(hosted: &Hosted, bytes: &Bytes, properties: &Properties) -> Result<Envelope, ReadError> {
    Envelope::from_delivery(bytes.clone(), &properties.headers, &hosted.shared.limits)
}

fn unsupported(hosted: &Hosted, envelope: &Envelope) -> SetAside {
    let endpoint = &hosted.name;
    let Some(received) = envelope.message_types().next() else {
        let reason =
            "the envelope's `messageType` is empty or missing, so no handler can be chosen";
        return SetAside::passing(Status::Unsupported, reason.to_owned());
    };
    let received: String = received.chars().take(LONGEST_URN).collect();
    let lower = received.to_lowercase();
    let nearest = hosted
        .consumed_urns()
        .min_by_key(|urn| strsim::levenshtein(&lower, &urn.to_lowercase()));
    let hint = nearest.map(|urn| format!("; the nearest type that it consumes is `{urn}`"));
    let reason = format!(
        "the endpoint `{endpoint}` has no handler for `{}`{}",
        received.escape_debug(),
        hint.unwrap_or_default()
    );
    SetAside::passing(Status::Unsupported, reason)
}
