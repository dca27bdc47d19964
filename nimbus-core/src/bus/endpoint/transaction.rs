//! A run of a handler that takes a transaction: the inbox first, then the handler, then the commit.
//!
//! The mark goes in first, so that a copy on any replica finds it taken, and later finds what was
//! committed with it. That is all the fencing there is, and it also settles a commit whose answer
//! was lost.

use std::sync::Arc;

use super::Endpoint;
use crate::bus::database::{Asked, Database, Ending, Hindrance, Opened, Pass, in_time};
use crate::bus::dispatch::{Callee, run_handler};
use crate::bus::failure::Failure;
use crate::bus::incoming::Incoming;
use crate::bus::outbox::kept::{self, Answer, Unsent};
use crate::bus::run::{Lending, Produced, Run};
use crate::bus::{ConsumeContext, Error};
use crate::outbox::{Begun, CommitError, Handled, Mark};

/// After so many reruns in a row it is the handler that loses the connection, and not the network.
const MOST_RERUNS: u32 = 3;

/// Why a handler has left nothing to send.
pub(super) enum Unfinished {
    Failed(Failure),
    /// It has to wait, through no fault of its own.
    Hindered(Wait),
}

pub(super) enum Wait {
    Outage(String),
    /// Another transaction has its mark.
    Busy,
    /// The replica's lease ended while it waited for its turn.
    Lapsed,
}

/// One handler's work on one message.
pub(super) struct Transaction<'a> {
    database: &'a Database,
    callee: &'a Arc<Callee>,
    incoming: &'a Incoming,
    mark: Mark,
    new_run: &'a (dyn Fn() -> Arc<Run> + Sync),
}

enum Found {
    Nothing(Pass, Opened),
    Committed(Produced),
}

/// How a run ended that has not committed, as far as is known.
enum Mishap {
    RolledBack(Failure),
    ConnectionLost(Failure),
}

impl<'a> Transaction<'a> {
    /// `round` is [`Turn::round`](crate::bus::run::Turn::round).
    pub(super) fn new(
        endpoint: &'a Endpoint,
        handler: usize,
        incoming: &'a Incoming,
        round: usize,
        new_run: &'a (dyn Fn() -> Arc<Run> + Sync),
    ) -> Self {
        let hosted = &endpoint.hosted;
        let (urn, name) = identity(endpoint, handler, incoming);
        Self {
            database: (hosted.shared.database.as_ref()).expect("the bus starts only with one"),
            callee: &endpoint.callees[handler],
            incoming,
            mark: Mark {
                endpoint: hosted.name.to_string(),
                key: format!("{urn}/{name}/{round} {}", incoming.id),
            },
            new_run,
        }
    }

    /// Gives what is to follow from the one run that has committed: this one, or an earlier.
    pub(super) async fn run(&self) -> Result<Produced, Unfinished> {
        let mut losses = Vec::new();
        loop {
            let (pass, (lent, ending)) = match self.begin().await? {
                Found::Committed(produced) => return Ok(produced),
                Found::Nothing(pass, opened) => (pass, opened),
            };
            // Only now is it known that the last of them did not commit.
            if losses.len() > MOST_RERUNS as usize {
                return Err(Unfinished::Failed(losses.swap_remove(0)));
            }
            let run = (self.new_run)();
            if run.has_lapsed() {
                return Err(Unfinished::Hindered(Wait::Lapsed));
            }
            run.lend(Lending::new(lent, pass));
            match self.run_once(&run, ending).await {
                Ok(produced) => return Ok(produced),
                Err(Mishap::ConnectionLost(failure)) if !failure.permanent => losses.push(failure),
                Err(Mishap::RolledBack(failure) | Mishap::ConnectionLost(failure)) => {
                    return Err(Unfinished::Failed(failure));
                }
            }
        }
    }

    /// Gives what an earlier run has committed, if one has, and runs nothing.
    pub(super) async fn recall(&self) -> Result<Option<Produced>, Unfinished> {
        Ok(match self.begin().await? {
            Found::Committed(produced) => Some(produced),
            Found::Nothing(..) => None,
        })
    }

    async fn begin(&self) -> Result<Found, Unfinished> {
        let Incoming { id, envelope, .. } = self.incoming;
        let request = self.incoming.is_request().then(|| Asked {
            id,
            by_a_handler: envelope.conversation_id() != envelope.message_id(),
        });
        match self.database.begin(&self.mark, request).await {
            Ok((pass, Begun::Fresh(opened))) => Ok(Found::Nothing(pass, opened)),
            Ok((_, Begun::Handled(handled))) => (self.restore(&handled).map(Found::Committed))
                .map_err(|error| Unfinished::Failed(self.failure(error))),
            Ok((_, Begun::Busy)) => Err(Unfinished::Hindered(Wait::Busy)),
            Err(Hindrance::Outage(reason)) => Err(Unfinished::Hindered(Wait::Outage(reason))),
            Err(Hindrance::Deadlock) => Err(Unfinished::Failed(self.final_failure(
                "its database has one writer, and the handler that made this request holds that \
                 transaction while it waits. Call the function directly, or send a command",
            ))),
        }
    }

    async fn run_once(&self, run: &Arc<Run>, ending: Box<dyn Ending>) -> Result<Produced, Mishap> {
        let result = run_handler(self.callee, Arc::clone(run)).await;
        let mut lending = run.end_lending().expect("it was lent");
        // It is still here if middleware never called the handler.
        lending.argument = None;
        let outlived = || {
            Mishap::RolledBack(self.final_failure(
                "its transaction outlived it, so nothing was committed. Finish with the `Tx` \
                 before returning: do not keep it, or move it into a task that goes on",
            ))
        };
        let mut produced = match result {
            Ok(produced) if lending.has_succeeded => produced,
            // Middleware may have swallowed the handler's error, or have cut it short.
            result => {
                let rolled_back = in_time(async { ending.rollback().await.transpose() }).await;
                return match (result, rolled_back) {
                    (Ok(_), Ok(None)) => Err(outlived()),
                    (Ok(produced), _) => Ok(produced),
                    (Err(failure), Ok(_)) => Err(Mishap::RolledBack(failure)),
                    (Err(failure), Err(_)) => Err(Mishap::ConnectionLost(failure)),
                };
            }
        };
        let handled = kept::keep(&self.incoming.id, &produced, lending.reply.take())
            .map_err(|error| Mishap::RolledBack(self.failure(error)))?;
        let committed = in_time(async { Ok(ending.commit(&self.mark, &handled).await) }).await;
        let uncommitted = |why| self.failure(format!("its transaction could not commit: {why}"));
        match committed.unwrap_or_else(|late| Some(Err(CommitError::Unknown(late)))) {
            Some(Ok(())) => {
                produced.mark = handled.unsent.map(|_| self.mark.key.as_str().into());
                Ok(produced)
            }
            Some(Err(CommitError::Refused(why))) => Err(Mishap::RolledBack(uncommitted(why))),
            Some(Err(CommitError::Unknown(why))) => Err(Mishap::ConnectionLost(uncommitted(why))),
            None => Err(outlived()),
        }
    }

    fn restore(&self, handled: &Handled) -> Result<Produced, Error> {
        let mut produced = Produced::default();
        if let Some(text) = &handled.unsent {
            let Unsent::V1 { parcels, .. } = kept::read::<Unsent>(text)?;
            (produced.parcels, produced.mark) =
                (parcels.into(), Some(self.mark.key.as_str().into()));
        }
        if let Some(text) = &handled.answer {
            let Answer::V1 { reply, handoff } = kept::read(text)?;
            produced.handoff = handoff;
            if let Some(reply) = reply {
                let context = ConsumeContext::new((self.new_run)());
                (produced.parcels).extend(context.answer(&reply.urn, reply.body.as_bytes())?);
            }
        }
        Ok(produced)
    }

    fn failure(&self, cause: impl ToString) -> Failure {
        let causes = vec![cause.to_string()];
        Failure::new(&self.callee.name, "nimbus_core::Error", causes)
    }

    fn final_failure(&self, cause: &str) -> Failure {
        Failure {
            permanent: true,
            ..self.failure(cause)
        }
    }
}

/// The contract that a handler takes the message as, and as little of its name as tells it from
/// that contract's other handlers with a transaction. So a rename seldom changes a mark.
fn identity<'a>(
    endpoint: &'a Endpoint,
    handler: usize,
    incoming: &'a Incoming,
) -> (&'a str, &'a str) {
    let (hosted, callees) = (&endpoint.hosted, &endpoint.callees);
    let known = (hosted.shared.contracts.listed_in(&incoming.envelope))
        .find(|known| hosted.handlers_of(known).contains(&handler))
        .expect("the handler was chosen for one of them");
    let others = Vec::from_iter(
        (hosted.handlers_of(known).iter())
            .filter(|&&other| other != handler && callees[other].takes_transaction)
            .map(|&other| function(&callees[other].name)),
    );
    let path = &*callees[handler].name;
    let name = match function(path) {
        _ if others.is_empty() => "",
        name if others.contains(&name) => path,
        name => name,
    };
    (&known.urn, name)
}

fn function(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}
