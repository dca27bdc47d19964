//! Declares a queue, or finds out what the existing one is and whether it can be used.

use std::collections::BTreeMap;

use lapin::types::AMQPValue;
use nimbus_core::topology::Queue;

use super::Finding;
use super::entities::{differs, mismatch};
use super::management::{Live, Policy};
use crate::admin::{Admin, Binding, table, text};
use crate::failure::Failure;
use crate::mismatch::{Mismatch, Value};
use crate::names;

pub(super) const SINGLE_CONSUMER: &str = "x-single-active-consumer";
const QUEUE_TYPE: &str = "x-queue-type";
const DELIVERY_LIMIT: &str = "x-delivery-limit";
const DEAD_LETTERS: &str = "x-dead-letter-exchange";
const OVERFLOW: &str = "x-overflow";
/// What RabbitMQ 4 gives a quorum queue that names no limit.
pub(crate) const DEFAULT_DELIVERY_LIMIT: u32 = 20;

/// A queue's arguments, with their values as RabbitMQ prints them.
type Arguments = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Endpoint,
    /// An `_error` or `_skipped` queue. Nimbus never reads it, so any queue will do.
    Aside,
    /// An external endpoint's. It gets no argument that its service would not declare too.
    External,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct QueueSpec {
    pub(super) name: String,
    quorum: bool,
    single_consumer: bool,
    role: Role,
}

/// What a declaration found.
#[derive(Default)]
pub(super) struct Declared {
    pub(super) findings: Vec<Finding>,
    /// After how many deliveries the queue drops a message, if it does.
    pub(super) delivery_limit: Option<u32>,
}

impl QueueSpec {
    /// As with MassTransit, the two that hold what is set aside are of the endpoint's kind.
    pub(super) fn of_endpoint(queue: &Queue, quorum: bool) -> [Self; 3] {
        let spec = |name, role| Self {
            name,
            quorum,
            single_consumer: queue.keyed,
            role,
        };
        [
            spec(queue.name.clone(), Role::Endpoint),
            spec(names::error(&queue.name), Role::Aside),
            spec(names::skipped(&queue.name), Role::Aside),
        ]
    }

    pub(super) fn aside(name: &str, quorum: bool) -> Self {
        Self {
            name: name.to_owned(),
            quorum,
            single_consumer: false,
            role: Role::Aside,
        }
    }

    pub(super) fn external(name: &str, quorum: bool) -> Self {
        Self {
            role: Role::External,
            ..Self::aside(name, quorum)
        }
    }

    /// The binding from its own exchange.
    pub(super) fn inlet(&self) -> Binding {
        Binding::to_queue(&self.name, &self.name)
    }

    /// A plain classic queue has none, since MassTransit's senders declare it with none.
    fn arguments(&self) -> Arguments {
        let mut arguments = Arguments::new();
        let mut set = |name: &str, value: &str| arguments.insert(name.into(), value.into());
        if self.single_consumer {
            set(SINGLE_CONSUMER, "true");
        }
        if self.quorum {
            set(QUEUE_TYPE, "quorum");
        }
        if self.quorum && self.role != Role::External {
            // RabbitMQ 4 drops a message after 20 deliveries, even if it only waited behind another.
            // Its value for "no limit", -1, is refused by RabbitMQ 3.
            set(DELIVERY_LIMIT, &i32::MAX.to_string());
        }
        if self.quorum && self.role == Role::Endpoint {
            // A policy can still set a lower limit. What meets it is then kept.
            set(DEAD_LETTERS, &names::error(&self.name));
            set("x-dead-letter-strategy", "at-least-once");
            set(OVERFLOW, "reject-publish");
        }
        arguments
    }

    pub(super) async fn declare(
        &self,
        admin: &mut Admin,
        live: Option<&Live>,
    ) -> Result<Declared, Failure> {
        let only = |finding| Declared {
            findings: vec![finding],
            delivery_limit: Some(DEFAULT_DELIVERY_LIMIT),
        };
        match self.real_arguments(admin).await {
            Ok(Ok(real)) => {
                let policy = live.and_then(|live| live.policies.get(&self.name));
                Ok(self.judge(&real, policy))
            }
            Ok(Err(_)) if self.role != Role::Endpoint => Ok(Declared::default()),
            Ok(Err(obstacle)) => Ok(only(differs("queue", &self.name, &obstacle))),
            Err(failure) if failure.is_queue_down() => Ok(only(down(&self.name, &failure))),
            Err(failure) => Err(failure),
        }
    }

    /// AMQP shows one argument in each refusal. So this declares again with what it has learnt,
    /// until the broker agrees or shows a difference that the endpoint cannot live with.
    async fn real_arguments(
        &self,
        admin: &mut Admin,
    ) -> Result<Result<Arguments, Mismatch>, Failure> {
        let (mut arguments, mut learnt) = (self.arguments(), Vec::new());
        while let Some(difference) = self.compare(admin, &arguments).await? {
            let name = difference.argument.clone();
            if self.rules_out(&difference) || learnt.contains(&name) {
                return Ok(Err(difference));
            }
            learnt.push(name.clone());
            match difference.current {
                Value::Set(value) => arguments.insert(name, value),
                // Without one, the virtual host's default type would be compared again.
                _ if name == QUEUE_TYPE => arguments.insert(name, "classic".to_owned()),
                _ => arguments.remove(&name),
            };
        }
        if self.role == Role::Endpoint && !arguments.contains_key(QUEUE_TYPE) {
            // The virtual host has chosen the type.
            arguments.insert(QUEUE_TYPE.to_owned(), "classic".to_owned());
            match self.compare(admin, &arguments).await? {
                Some(difference) if self.rules_out(&difference) => return Ok(Err(difference)),
                Some(Mismatch {
                    argument,
                    current: Value::Set(value),
                    ..
                }) => {
                    arguments.insert(argument, value);
                }
                _ => {}
            }
        }
        Ok(Ok(arguments))
    }

    async fn compare(
        &self,
        admin: &mut Admin,
        arguments: &Arguments,
    ) -> Result<Option<Mismatch>, Failure> {
        let typed = arguments.iter().map(|(name, value)| {
            let typed = match value.parse() {
                _ if name == SINGLE_CONSUMER => (value == "true").into(),
                Ok(number) if !name.starts_with("x-dead-letter-") => AMQPValue::LongLongInt(number),
                _ => text(value),
            };
            (name.as_str(), typed)
        });
        mismatch(admin.declare_queue(&self.name, table(typed)).await)
    }

    fn rules_out(&self, difference: &Mismatch) -> bool {
        let is_read = self.role == Role::Endpoint;
        match (difference.argument.as_str(), &difference.current) {
            (_, Value::CutOff) => true,
            (SINGLE_CONSUMER, _) => is_read && self.single_consumer,
            (QUEUE_TYPE, Value::Set(kind)) if kind == "stream" => true,
            (QUEUE_TYPE, _) => is_read && self.quorum,
            // Such as `durable` and `auto_delete`.
            (flag, _) => !flag.starts_with("x-"),
        }
    }

    /// Says what is given up by using a queue with these arguments and this policy.
    fn judge(&self, real: &Arguments, policy: Option<&Policy>) -> Declared {
        let by_policy = |name: &str| {
            let value = policy?.get(name.trim_start_matches("x-"))?;
            Some(
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            )
        };
        let setting = |name: &str| real.get(name).cloned().or_else(|| by_policy(name));
        let (queue, mut declared) = (&self.name, Declared::default());
        let is_read = self.role == Role::Endpoint;
        let drops = setting(DEAD_LETTERS).is_none();
        let drops_oldest = drops && setting(OVERFLOW).is_none_or(|how| how == "drop-head");
        let costs = [
            ("x-message-ttl", drops, "drops older messages"),
            ("x-max-length", drops_oldest, "drops the oldest messages"),
            (
                "x-max-length-bytes",
                drops_oldest,
                "drops the oldest messages",
            ),
            (
                "x-expires",
                true,
                "deletes the unused queue with its messages",
            ),
            (
                "x-max-priority",
                is_read && self.single_consumer,
                "lets a message overtake others of its key",
            ),
        ];
        for (name, applies, cost) in costs {
            if let Some(value) = setting(name).filter(|_| applies) {
                let message =
                    format!("the queue `{queue}` is used as it is: its `{name}` of {value} {cost}");
                declared
                    .findings
                    .push(Finding::warning("lossy-queue", message));
            }
        }
        // An endpoint that gave its last keyed message away keeps its queue, which is still safe.
        if is_read
            && !self.single_consumer
            && real.get(SINGLE_CONSUMER).is_some_and(|on| on == "true")
        {
            let message = format!(
                "the queue `{queue}` has a single active consumer, but its endpoint has no keyed \
                 message. Its replicas stand by until the queue is declared anew"
            );
            declared
                .findings
                .push(Finding::warning("single-consumer", message));
        }
        if is_read && drops && real.get(QUEUE_TYPE).is_some_and(|kind| kind == "quorum") {
            // Of two limits the lower one counts, and a negative one is none.
            let given = [real.get(DELIVERY_LIMIT).cloned(), by_policy(DELIVERY_LIMIT)];
            let given: Vec<_> = given.into_iter().flatten().collect();
            declared.delivery_limit = match &given[..] {
                [] => Some(DEFAULT_DELIVERY_LIMIT),
                _ => given.iter().filter_map(|limit| limit.parse().ok()).min(),
            };
            declared.findings.extend(declared.delivery_limit.map(|limit| {
                let message = format!(
                    "the queue `{queue}` is a quorum queue without dead-lettering, from which RabbitMQ \
                     drops a message after {limit} deliveries unless a policy says otherwise. Nimbus \
                     rescues messages before that. To be safe from a lower limit too, give the queue \
                     a policy with `dead-letter-exchange` = `{}`",
                    names::error(queue)
                );
                Finding::warning("delivery-limit", message)
            }));
        }
        declared
    }
}

pub(super) fn down(queue: &str, failure: &Failure) -> Finding {
    Finding::unchecked(
        "queue-down",
        format!("the queue `{queue}` is down: {failure}"),
    )
}
