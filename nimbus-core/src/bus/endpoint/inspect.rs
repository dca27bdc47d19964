//! What a delivery is, and whether handlers can run it.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::Hosted;
use super::attempt::{Handlers, Progress, SetAside, Work};
use crate::envelope::{self, SESSION_HEADER};
use crate::store::{Arrival, Status};
use crate::transport::Properties;
use crate::{Envelope, ReadError};

/// Only so much of a foreign URN is compared and quoted.
const LONGEST_URN: usize = 300;

/// A readable message, as its handlers see it.
pub(crate) struct Incoming {
    pub(crate) id: Arc<str>,
    pub(crate) envelope: Envelope,
    pub(crate) session: Option<Arc<str>>,
    pub(crate) reply_to: Option<String>,
}

impl Incoming {
    pub(crate) fn new(hosted: &Hosted, envelope: Envelope, properties: &Properties) -> Self {
        let from_body = || {
            let field = hosted
                .contracts
                .listed_in(&envelope)
                .find_map(|known| known.key_field)?;
            envelope::session_key(envelope.body(), field).map(Arc::from)
        };
        let from_header = envelope
            .session_header()
            .or_else(|| header(properties, SESSION_HEADER));
        Self {
            id: id_or_new(envelope.message_id(), properties),
            session: from_header.map(canonical).or_else(from_body),
            reply_to: properties.reply_to.clone(),
            envelope,
        }
    }

    /// Whether somebody waits for an answer.
    pub(crate) fn is_request(&self) -> bool {
        self.envelope.request_id().is_some() && self.envelope.response_address().is_some()
    }
}

impl Hosted {
    /// The id under which a delivery will be recorded.
    pub(crate) fn message_id_of(&self, bytes: &Bytes, properties: &Properties) -> Arc<str> {
        let envelope = read(self, bytes, properties).ok();
        id_or_new(envelope.as_ref().and_then(Envelope::message_id), properties)
    }
}

/// Reads a delivery, and gives its record and the work that it needs.
pub(super) fn inspect(
    hosted: &Hosted,
    bytes: Bytes,
    properties: Properties,
    now: SystemTime,
) -> Box<Work> {
    let envelope = match read(hosted, &bytes, &properties) {
        Ok(envelope) => envelope,
        Err(error) => return unreadable(hosted, bytes, properties, now, &error),
    };
    let incoming = Arc::new(Incoming::new(hosted, envelope, &properties));
    let (mut message_type, mut contract, mut handlers) = (None, None, Handlers::new());
    for urn in incoming.envelope.message_types() {
        let known = hosted.contracts.get(urn);
        message_type
            .get_or_insert_with(|| known.map_or_else(|| urn.into(), |known| known.urn.clone()));
        let Some(known) = known else { continue };
        contract.get_or_insert(known.position);
        for &handler in hosted.handlers_of(known) {
            if handlers.iter().all(|each| each.handler != handler) {
                handlers.push(Progress::new(handler));
            }
        }
    }
    let conversation = |id: &str| match *id == *incoming.id {
        true => Arc::clone(&incoming.id),
        false => canonical(id),
    };
    let arrival = Arrival {
        message_id: Arc::clone(&incoming.id),
        message_type: message_type.unwrap_or_default(),
        session: incoming.session.clone(),
        ordered: hosted.settings.ordered && incoming.session.is_some(),
        conversation_id: incoming.envelope.conversation_id().map(conversation),
        bytes,
        received_at: now,
    };
    let set_aside = handlers
        .is_empty()
        .then(|| unsupported(hosted, &incoming.envelope));
    Box::new(Work::new(
        arrival,
        properties,
        Some(incoming),
        contract,
        handlers,
        set_aside,
    ))
}

fn unreadable(
    hosted: &Hosted,
    bytes: Bytes,
    properties: Properties,
    now: SystemTime,
    error: &ReadError,
) -> Box<Work> {
    let mut arrival = Arrival::new(id_or_new(None, &properties), bytes, now);
    arrival.session = header(&properties, SESSION_HEADER).map(canonical);
    arrival.ordered = hosted.settings.ordered && arrival.session.is_some();
    let reason = format!("the envelope is unreadable: {error}");
    let set_aside = SetAside::blocking(Status::DeadLettered, reason);
    Box::new(Work::new(
        arrival,
        properties,
        None,
        None,
        Handlers::new(),
        Some(set_aside),
    ))
}

fn read(hosted: &Hosted, bytes: &Bytes, properties: &Properties) -> Result<Envelope, ReadError> {
    let limits = &hosted.shared.limits;
    let envelope = Envelope::from_bytes(bytes.clone(), limits);
    let names_a_type = |read: &Envelope| read.message_types().next().is_some();
    if header(properties, "MT-MessageType").is_some() && !envelope.as_ref().is_ok_and(names_a_type)
    {
        return Envelope::from_raw_json(bytes.clone(), &properties.headers, limits);
    }
    envelope
}

fn header<'a>(properties: &'a Properties, name: &str) -> Option<&'a str> {
    let found = properties
        .headers
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}

fn canonical(key: &str) -> Arc<str> {
    envelope::canonical_key(key).into()
}

fn id_or_new(in_envelope: Option<&str>, properties: &Properties) -> Arc<str> {
    // A sender that never sets an id writes a blank or all-zero one, and means different messages.
    let is_set = |id: &&str| id.bytes().any(|byte| !b"0- ".contains(&byte));
    let id = in_envelope
        .filter(is_set)
        .or(properties.message_id.as_deref().filter(is_set));
    match (id, &properties.message_id) {
        (Some(id), Some(same)) if **same == *id && envelope::canonical_key(id) == id => {
            same.clone()
        }
        (Some(id), _) => canonical(id),
        (None, _) => envelope::new_id(),
    }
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
