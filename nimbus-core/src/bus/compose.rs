//! Puts a body into an envelope, with the ids and headers that flow from its cause.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::hosted::Hosted;
use super::options::{Schedule, is_trace_header};
use super::parcel::{Letter, Parcel};
use super::route::Route;
use super::run::{CURRENT, Run};
use super::sending::Sending;
use super::shared::Shared;
use super::{Error, SendOptions, clock, trace};
use crate::envelope::{self, Draft, Headers, SESSION_HEADER, TRACE_HEADERS};
use crate::transport::{Outgoing, Properties};
use crate::{Envelope, Message, WriteError};

/// A longer header stays in the envelope alone: a broker limits their total size.
const LONGEST_BROKER_HEADER: usize = 1024;

/// Who sends a message, and because of what.
#[derive(Clone, Copy)]
pub(crate) struct Sender<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) address: &'a str,
    /// The message that is being handled.
    pub(crate) cause: Option<&'a Envelope>,
    pub(crate) handler_of: Option<&'a Arc<str>>,
    /// The run that its follow-ups' ids are made from.
    pub(crate) run: Option<&'a Run>,
}

/// A message's part in a request.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    OneWay,
    Request {
        id: &'a str,
        response_address: &'a str,
    },
    /// A reply or a fault, to the request that is the cause.
    Answer,
}

impl Sender<'_> {
    pub(crate) fn parcel<M: Message>(
        self,
        message: &M,
        options: &SendOptions,
    ) -> Result<Parcel, Error> {
        (self.letter(message, options, Role::OneWay)).map(Parcel::Message)
    }

    pub(crate) fn letter<M: Message>(
        self,
        message: &M,
        options: &SendOptions,
        role: Role<'_>,
    ) -> Result<Letter, Error> {
        let route = self.shared.routes.of::<M>(&*self.shared.transport);
        if self.handler_of.is_some() {
            let check = |run: &Run| run.hosted.promises.check(run.handler_name(), route.urn());
            match self.run {
                Some(run) => check(run),
                None => CURRENT.try_with(|run| check(run)).unwrap_or_default(),
            }
        }
        let body = envelope::encode_body(message, &self.shared.limits)
            .map_err(|cause| unwritable(route.urn(), cause))?;
        self.wrap(&route, &body, options, role)
    }

    pub(crate) fn wrap(
        self,
        route: &Route,
        body: &[u8],
        options: &SendOptions,
        role: Role<'_>,
    ) -> Result<Letter, Error> {
        let span = trace::send_span(self.shared, &route.destination);
        let sending = Sending::new(&span);
        let session_key = match &options.session_key {
            Some(key) => Some(envelope::canonical_key(key).into_owned()),
            None => route
                .key_field
                .and_then(|field| envelope::session_key(body, field)),
        };
        let message_id = match (&options.message_id, role) {
            (Some(id), _) => required_guid(route, "message id", id)?.into(),
            // A second run needs an answer of its own, which a copy would not get.
            (None, Role::Request { .. }) => envelope::new_id(),
            (None, _) => (self.run)
                .and_then(|run| {
                    run.follow_up_id(route.urn(), session_key.as_deref(), body, options)
                })
                .unwrap_or_else(envelope::new_id),
        };
        let correlation_id = match &options.correlation_id {
            Some(id) => Some(required_guid(route, "correlation id", id)?),
            None => route
                .correlation_field
                .and_then(|field| envelope::as_guid(&envelope::session_key(body, field)?)),
        };
        // Ids that are not GUIDs do not flow on, since MassTransit fails on them.
        let conversation_id = match &options.conversation_id {
            Some(id) => Some(required_guid(route, "conversation id", id)?),
            None => (self.cause).and_then(|cause| envelope::as_guid(cause.conversation_id()?)),
        };
        let conversation_id = conversation_id.as_deref().unwrap_or(&message_id);
        let initiator_id = self
            .cause
            .and_then(|cause| envelope::as_guid(cause.correlation_id().or(cause.request_id())?));
        let mut headers = self.headers(route, options)?;
        let trace_parent = self.trace_parent(options, &span, &mut headers);
        let now = self.shared.now();
        let due = (options.schedule.map(|it| self.due(route, it, role, now))).transpose()?;
        // A scheduled message counts as sent when it is due.
        let now = due.unwrap_or(now);
        let (request_id, response_address, expiration_time) = self.exchange(role, options, now);

        let draft = Draft {
            message_id: &message_id,
            request_id,
            correlation_id: correlation_id.as_deref(),
            conversation_id: Some(conversation_id),
            initiator_id: initiator_id.as_deref(),
            source_address: Some(self.address),
            destination_address: Some(&route.address),
            response_address,
            fault_address: None,
            message_types: &route.urns,
            sent_time: Some(now),
            expiration_time,
            headers: Some(&headers).filter(|headers| !headers.is_empty()),
            session_key: session_key.as_deref(),
            trace_parent: trace_parent.as_deref(),
        };
        let bytes = draft
            .write(body, &self.shared.limits)
            .map_err(|cause| unwritable(route.urn(), cause))?;
        span.record("messaging.message.id", &*message_id);
        span.record("messaging.message.conversation_id", conversation_id);

        let headers = match self.shared.policy.queue_is_volatile {
            true => Vec::new(),
            false => broker_headers(&draft),
        };
        // Nimbus sets an expired message aside, but MassTransit would run it.
        let expires = expiration_time
            .filter(|_| request_id.is_some() || route.is_to_any(&self.shared.external_topics));
        let outgoing = Outgoing {
            destination: route.destination.clone(),
            bytes,
            time_to_live: expires.map(|end| end.duration_since(now).unwrap_or_default()),
            properties: Properties {
                message_id: Some(message_id),
                correlation_id,
                headers,
                ..Properties::default()
            },
            handler_of: self.handler_of.cloned(),
        };
        Ok(Letter {
            outgoing,
            session_key,
            due,
            expires,
            sending,
        })
    }

    fn due(
        self,
        route: &Route,
        schedule: Schedule,
        role: Role<'_>,
        now: SystemTime,
    ) -> Result<SystemTime, Error> {
        let refuse = |why| {
            Err(Error::Usage(format!(
                "cannot schedule `{}`: {why}",
                route.urn()
            )))
        };
        if let Role::Request { .. } = role {
            return refuse("a request's caller is waiting. Send the command instead");
        }
        self.shared.timers()?;
        let delay = match schedule {
            Schedule::After(delay) => delay,
            Schedule::At(time) => time.duration_since(now).unwrap_or_default(),
        };
        match delay <= clock::LONGEST {
            true => Ok(now + delay),
            false => refuse("it would be due in more than a century"),
        }
    }
}

impl<'a> Sender<'a> {
    /// An endpoint, because of a message that it has.
    pub(crate) fn at(hosted: &'a Hosted, cause: &'a Envelope) -> Self {
        Self {
            shared: &hosted.shared,
            address: &hosted.address,
            cause: Some(cause),
            handler_of: Some(&hosted.name),
            run: None,
        }
    }

    /// The request id, the response address and the expiry.
    fn exchange(
        self,
        role: Role<'a>,
        options: &SendOptions,
        now: SystemTime,
    ) -> (Option<&'a str>, Option<&'a str>, Option<SystemTime>) {
        let expiry = options.time_to_live.map(|duration| now + duration);
        match role {
            Role::OneWay => (None, None, expiry),
            Role::Request {
                id,
                response_address,
            } => (Some(id), Some(response_address), expiry),
            Role::Answer => (
                self.cause.and_then(Envelope::request_id),
                None,
                self.cause.and_then(Envelope::expiration_time),
            ),
        }
    }

    /// The caller's, the propagator's or the cause's. The propagator's comes with its own state.
    fn trace_parent(
        self,
        options: &'a SendOptions,
        span: &tracing::Span,
        headers: &mut Headers,
    ) -> Option<Cow<'a, str>> {
        let given = options
            .headers
            .iter()
            .find(|(name, _)| is_trace_header(name));
        let is_state = |name: &String| name.eq_ignore_ascii_case(trace::STATE_HEADER);
        given
            .and_then(|(_, value)| value.as_str().map(Cow::Borrowed))
            .or_else(|| {
                let propagator = self.shared.propagator.as_ref()?;
                let parent = propagator.inject(span)?;
                if !options.headers.keys().any(is_state)
                    && let Some(state) = propagator.inject_state(span)
                {
                    headers.retain(|name, _| !is_state(name));
                    if !state.is_empty() {
                        headers.insert(trace::STATE_HEADER.to_owned(), state.into());
                    }
                }
                Some(Cow::Owned(parent))
            })
            .or_else(|| self.cause?.trace_parent().map(Cow::Borrowed))
    }

    /// The cause's headers that flow on, overridden by the caller's.
    fn headers(self, route: &Route, options: &SendOptions) -> Result<Headers, Error> {
        let mut headers = Headers::new();
        if let Some(cause) = self.cause.filter(|cause| cause.has_other_headers()) {
            let flowing = cause
                .headers()
                .iter()
                .filter(|(name, _)| envelope::flows_on(name));
            headers.extend(flowing.map(|(name, value)| (name.clone(), value.clone())));
        }
        for (name, value) in options
            .headers
            .iter()
            .filter(|(name, _)| !is_trace_header(name))
        {
            if name.eq_ignore_ascii_case(SESSION_HEADER) {
                return Err(Error::Usage(format!(
                    "cannot send `{}`: the bus writes the header `{SESSION_HEADER}` itself. \
                     Use `SendOptions::session_key`",
                    route.urn()
                )));
            }
            // Peers read header names whatever their case.
            headers.retain(|earlier, _| !earlier.eq_ignore_ascii_case(name));
            headers.insert(name.clone(), value.clone());
        }
        Ok(headers)
    }
}

pub(crate) fn unwritable(urn: &str, cause: WriteError) -> Error {
    Error::Write {
        message: urn.to_owned(),
        cause,
    }
}

fn required_guid(route: &Route, what: &str, id: &str) -> Result<String, Error> {
    envelope::as_guid(id).ok_or_else(|| {
        Error::Usage(format!(
            "cannot send `{}`: its {what} {id:?} is not a GUID, and MassTransit fails on any other \
             id. Use a UUID, and carry a business id in the body or in a header",
            route.urn()
        ))
    })
}

/// The scalar headers, as a broker repeats them beside the envelope.
fn broker_headers(draft: &Draft<'_>) -> Vec<(String, String)> {
    let own = draft
        .headers
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| match value {
            Value::String(text) => Some((name.as_str(), text.clone())),
            Value::Number(_) | Value::Bool(_) => Some((name.as_str(), value.to_string())),
            _ => None,
        });
    let session = draft
        .session_key
        .map(|key| (SESSION_HEADER, key.to_owned()));
    let trace = draft
        .trace_parent
        .into_iter()
        .flat_map(|parent| TRACE_HEADERS.map(|name| (name, parent.to_owned())));
    own.chain(session)
        .chain(trace)
        .filter(|(_, text)| text.len() <= LONGEST_BROKER_HEADER)
        .map(|(name, text)| (name.to_owned(), text))
        .collect()
}
