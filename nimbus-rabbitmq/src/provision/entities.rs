//! Declares exchanges and queues, and explains one that exists with other settings.

use lapin::types::{AMQPValue, FieldTable};
use nimbus_core::topology::Queue;
use nimbus_core::transport::TransportError;

use super::Finding;
use crate::admin::{Admin, Binding, table, text};
use crate::failure::{Failure, refused};
use crate::mismatch::{Mismatch, Value};
use crate::names;

const SINGLE_CONSUMER: &str = "x-single-active-consumer";
const QUEUE_TYPE: &str = "x-queue-type";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct QueueSpec {
    pub(super) name: String,
    quorum: bool,
    single_consumer: bool,
    /// An `_error` or `_skipped` queue.
    aside: bool,
}

impl QueueSpec {
    /// As with MassTransit, the two that hold what is set aside are of the endpoint's kind.
    pub(super) fn of_endpoint(queue: &Queue, quorum: bool) -> [Self; 3] {
        let spec = |name, aside| Self {
            name,
            quorum,
            single_consumer: queue.keyed,
            aside,
        };
        [
            spec(queue.name.clone(), false),
            spec(names::error(&queue.name), true),
            spec(names::skipped(&queue.name), true),
        ]
    }

    /// The binding from its own exchange.
    pub(super) fn inlet(&self) -> Binding {
        Binding::to_queue(&self.name, &self.name)
    }

    /// A plain classic queue has none, since MassTransit's senders declare it with none.
    fn arguments(&self) -> FieldTable {
        let mut arguments = Vec::new();
        if self.single_consumer {
            arguments.push((SINGLE_CONSUMER, true.into()));
        }
        if self.quorum {
            // RabbitMQ 4 drops a message after 20 deliveries, even if it only waited behind another.
            // Its value for "no limit", -1, is refused by RabbitMQ 3.
            arguments.extend([
                (QUEUE_TYPE, text("quorum")),
                ("x-delivery-limit", AMQPValue::LongInt(i32::MAX)),
            ]);
        }
        if self.quorum && !self.aside {
            // A policy can still set a lower limit. What meets it is then kept.
            arguments.extend([
                ("x-dead-letter-exchange", text(&names::error(&self.name))),
                ("x-dead-letter-strategy", text("at-least-once")),
                ("x-overflow", text("reject-publish")),
            ]);
        }
        table(arguments)
    }

    /// Declares it, and says how an existing one differs.
    pub(super) async fn declare(&self, admin: &mut Admin) -> Result<Option<Finding>, Failure> {
        let Some(mut mismatch) = mismatch(admin.declare_queue(&self.name, self.arguments()).await)?
        else {
            return Ok(None);
        };
        // An endpoint that gave its last keyed message away keeps its queue, which is still safe.
        if mismatch.argument == SINGLE_CONSUMER && (self.aside || !self.single_consumer) {
            let other = Self {
                single_consumer: !self.single_consumer,
                ..self.clone()
            };
            match self::mismatch(admin.declare_queue(&self.name, other.arguments()).await)? {
                Some(further) => mismatch = further,
                None if self.aside => return Ok(None),
                None => {
                    let message = format!(
                        "the queue `{}` has a single active consumer, but its endpoint has no keyed \
                         message. Its replicas stand by until the queue is declared anew",
                        self.name
                    );
                    return Ok(Some(Finding::warning("single-consumer", message)));
                }
            }
        }
        Ok(Some(differs("queue", &self.name, &mismatch)))
    }
}

/// Declares it, and says how an existing one differs.
pub(super) async fn declare_exchange(
    admin: &mut Admin,
    name: &str,
) -> Result<Option<Finding>, Failure> {
    let mismatch = mismatch(admin.declare_exchange(name).await)?;
    Ok(mismatch.map(|mismatch| differs("exchange", name, &mismatch)))
}

pub(crate) async fn declare_topic(admin: &mut Admin, name: &str) -> Result<(), TransportError> {
    accept(declare_exchange(admin, name).await?)
}

/// Brings back an `_error` or `_skipped` queue that somebody deleted.
pub(crate) async fn declare_aside(
    admin: &mut Admin,
    quorum: bool,
    name: &str,
) -> Result<(), TransportError> {
    let spec = QueueSpec {
        name: name.to_owned(),
        quorum,
        single_consumer: false,
        aside: true,
    };
    declare_topic(admin, name).await?;
    accept(spec.declare(admin).await?)?;
    Ok(admin.bind(&spec.inlet()).await?)
}

/// Turns conflicts into one refusal, and logs the other findings.
pub(super) fn accept(findings: impl IntoIterator<Item = Finding>) -> Result<(), TransportError> {
    let mut conflicts = Vec::new();
    for finding in findings {
        if finding.is_conflict() {
            conflicts.push(nimbus_core::__tooling::text::printable(&finding.message).into_owned());
        } else {
            tracing::warn!("{finding}");
        }
    }
    if conflicts.is_empty() {
        Ok(())
    } else {
        Err(refused(conflicts.join("\n\nAlso, ")))
    }
}

fn mismatch<T>(declared: Result<T, Failure>) -> Result<Option<Mismatch>, Failure> {
    declared
        .map(|_| None)
        .or_else(|failure| Mismatch::of(&failure).map(Some).ok_or(failure))
}

fn differs(kind: &str, name: &str, mismatch: &Mismatch) -> Finding {
    let Mismatch {
        argument,
        wanted,
        current,
    } = mismatch;
    let hint = match argument.as_str() {
        SINGLE_CONSUMER => "A keyed endpoint needs it, so that one replica at a time reads. ",
        _ if *current == Value::Set("quorum".into()) => {
            "For quorum queues, use `.quorum_queues()` and `--quorum`. "
        }
        _ => "",
    };
    let fix = match kind {
        "queue" => "let the queue run empty, stop its consumers, delete it, and start again",
        _ => "delete the exchange, or use another name",
    };
    let message = format!(
        "the {kind} `{name}` exists with other settings (406): `{argument}` is {current} on the \
         broker, and {wanted} here. {hint}RabbitMQ cannot change it in place: {fix}"
    );
    Finding::conflict("different-arguments", message)
}
