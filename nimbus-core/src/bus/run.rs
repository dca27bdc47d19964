//! One run of one handler: what it is given, and what it leaves.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use uuid::Uuid;

use super::database::{Awaiting, Pass};
use super::hosted::Hosted;
use super::incoming::Incoming;
use super::parcel::Parcel;
use super::term::Term;
use super::{Error, SendOptions, lock};
use crate::Envelope;
use crate::transport::Outgoing;

tokio::task_local! {
    /// Lets a `Bus` that a handler got as state know that it is used in a handler.
    pub(crate) static CURRENT: Arc<Run>;
}

pub(crate) struct Run {
    pub(crate) hosted: Arc<Hosted>,
    pub(crate) incoming: Arc<Incoming>,
    /// Its function; `None` in a context that a test made, whose messages leave at once.
    pub(crate) handler: Option<Arc<str>>,
    pub(crate) turn: Turn,
    /// The lease whose end cancels it.
    pub(crate) term: Option<Arc<Term>>,
    /// `None` once the handler has returned.
    effects: Mutex<Option<Effects>>,
    /// Set while it has a transaction.
    lending: Mutex<Option<Box<Lending>>>,
}

/// A run's part in its transaction.
pub(crate) struct Lending {
    /// The handler's argument, until it takes it.
    pub(crate) argument: Option<Box<dyn Any + Send>>,
    pass: Pass,
    /// Whether the handler itself has returned `Ok`, whatever middleware made of that.
    pub(crate) has_succeeded: bool,
    pub(crate) reply: Option<ReplyBody>,
}

impl Lending {
    pub(crate) fn new(argument: Box<dyn Any + Send>, pass: Pass) -> Self {
        Self {
            argument: Some(argument),
            pass,
            has_succeeded: false,
            reply: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReplyBody {
    pub(crate) urn: String,
    pub(crate) body: String,
}

/// Where a run stands in its message's life.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Turn {
    pub(crate) attempt: u32,
    /// Whether the message has no other handler here, so that this one needs no name.
    pub(crate) is_sole: bool,
    /// How many of this handler's handoffs have failed. After each, it is meant to take effect anew.
    pub(crate) round: usize,
    /// How many handoffs the message has had.
    pub(crate) handoffs: usize,
}

/// What a run leaves behind besides its result.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) produced: Produced,
    pub(crate) permanent: bool,
    pub(crate) unreadable: bool,
    pub(crate) error_type: Option<&'static str>,
    /// How many follow-ups of each content it has composed.
    alike: HashMap<Uuid, u32>,
}

/// What is to follow from a run that succeeds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Produced {
    pub(crate) parcels: VecDeque<Parcel>,
    pub(crate) handoff: Option<OutsideJob>,
    /// The key of the inbox's row that keeps the parcels until they have left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mark: Option<Box<str>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OutsideJob {
    pub(crate) label: String,
    pub(crate) deadline: SystemTime,
}

impl Run {
    pub(crate) fn new(
        hosted: Arc<Hosted>,
        incoming: Arc<Incoming>,
        handler: Option<Arc<str>>,
        turn: Turn,
        term: Option<Arc<Term>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            hosted,
            incoming,
            handler,
            turn,
            term,
            effects: Mutex::new(Some(Effects::default())),
            lending: Mutex::new(None),
        })
    }

    pub(crate) fn handler_name(&self) -> &str {
        self.handler.as_deref().unwrap_or("(test)")
    }

    /// `None` once the handler has returned.
    pub(crate) fn note<T>(&self, change: impl FnOnce(&mut Effects) -> T) -> Option<T> {
        lock(&self.effects).as_mut().map(change)
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        (self.term.as_ref()).is_some_and(|term| !term.lasts(Instant::now()))
    }

    pub(crate) fn lend(&self, lending: Lending) {
        *lock(&self.lending) = Some(Box::new(lending));
    }

    /// `None` unless it has a transaction.
    pub(crate) fn lending<T>(&self, change: impl FnOnce(&mut Lending) -> T) -> Option<T> {
        lock(&self.lending).as_deref_mut().map(change)
    }

    pub(crate) fn end_lending(&self) -> Option<Box<Lending>> {
        lock(&self.lending).take()
    }

    /// Ends the run: nothing more can be sent through its context.
    pub(crate) fn finish(&self) -> Effects {
        lock(&self.effects).take().unwrap_or_default()
    }

    /// The same for every run of this handler on this message, until a handoff of its fails.
    pub(crate) fn identity(&self) -> Uuid {
        let handler = if self.turn.is_sole {
            ""
        } else {
            self.handler_name()
        };
        let round = self.turn.round.to_string();
        digest(
            Uuid::nil(),
            [&self.hosted.name, handler, &self.incoming.id, &round],
        )
    }

    /// An id that a second run gives the same message again, so that receivers drop the copy. It
    /// goes by content: by position alone, a run that sends in another order would lose messages.
    pub(crate) fn follow_up_id(
        &self,
        urn: &str,
        key: Option<&str>,
        body: &[u8],
        options: &SendOptions,
    ) -> Option<Arc<str>> {
        self.handler.as_ref()?;
        let content = Uuid::new_v5(
            &digest(
                self.identity(),
                [urn, key.unwrap_or_default(), &options.steady_part()],
            ),
            body,
        );
        let count = self.note(|effects| {
            *effects
                .alike
                .entry(content)
                .and_modify(|n| *n += 1)
                .or_default()
        })?;
        Some(
            Uuid::new_v5(&content, &count.to_be_bytes())
                .to_string()
                .into(),
        )
    }
}

fn digest<const N: usize>(seed: Uuid, parts: [&str; N]) -> Uuid {
    let mut text = Vec::new();
    for part in parts {
        text.extend((part.len() as u64).to_be_bytes());
        text.extend(part.as_bytes());
    }
    Uuid::new_v5(&seed, &text)
}

/// The endpoint whose handler is running in this task.
pub(crate) fn current_endpoint() -> Option<Arc<str>> {
    CURRENT.try_with(|run| Arc::clone(&run.hosted.name)).ok()
}

/// Counts a handler as waiting for a reply, so that its endpoint makes room for requests.
pub(crate) struct AwaitingReply {
    hosted: Arc<Hosted>,
    _at_the_gate: Option<Awaiting>,
}

/// Notes that this task is about to wait for the answer to `request`, if it runs a handler.
pub(crate) fn await_reply(request: &Outgoing) -> Result<Option<AwaitingReply>, Error> {
    let Ok(run) = CURRENT.try_with(Arc::clone) else {
        return Ok(None);
    };
    let (hosted, shared) = (&run.hosted, &run.hosted.shared);
    if let Some(key) = &run.incoming.session
        && hosted.settings.ordered
        && let Ok(envelope) = Envelope::from_bytes(request.bytes.clone(), &shared.limits)
        && (shared.contracts.listed_in(&envelope))
            .any(|known| !hosted.handlers_of(known).is_empty())
        && Incoming::new(&shared.contracts, envelope, &request.properties)
            .session
            .as_ref()
            == Some(key)
    {
        run.note(|effects| effects.permanent = true);
        return Err(Error::Usage(format!(
            "`{}` makes a request to its own endpoint in its own session {key:?}. That request would \
             wait for this handler, and so never be answered. Call the function directly",
            run.handler_name()
        )));
    }
    hosted.awaiting_replies.fetch_add(1, Ordering::SeqCst);
    (shared.handlers_awaiting_replies).fetch_add(1, Ordering::SeqCst);
    let id = request.properties.message_id.clone().unwrap_or_default();
    Ok(Some(AwaitingReply {
        hosted: Arc::clone(hosted),
        _at_the_gate: run.lending(|lending| lending.pass.awaiting(id)),
    }))
}

impl Drop for AwaitingReply {
    fn drop(&mut self) {
        self.hosted.awaiting_replies.fetch_sub(1, Ordering::SeqCst);
        (self.hosted.shared.handlers_awaiting_replies).fetch_sub(1, Ordering::SeqCst);
    }
}
