//! Which exchange a message goes to, and making sure that it exists.

use std::collections::HashSet;
use std::sync::Arc;

use nimbus_core::catalog::Kind;
use nimbus_core::topology::Topic;
use nimbus_core::transport::TransportError;

use crate::address::DIRECT_REPLY_TO;
use crate::admin::{Admin, Binding};
use crate::failure::{ACCESS_REFUSED, Failure};
use crate::link::{Link, Shared};
use crate::{names, provision};

pub(super) enum Target {
    Topic(Arc<Topic>),
    /// An endpoint's `_error`, `_skipped` or own queue, through its exchange.
    Aside(String),
    /// A reply address.
    Exchange(String),
    /// A queue, through the default exchange.
    Queue(String),
}

impl Target {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Topic(topic) => &topic.name,
            Self::Aside(name) | Self::Exchange(name) | Self::Queue(name) => name,
        }
    }

    pub(super) fn is_direct_reply(&self) -> bool {
        matches!(self, Self::Queue(name) if name.starts_with(DIRECT_REPLY_TO))
    }

    pub(super) fn must_reach_a_queue(&self) -> bool {
        match self {
            Self::Topic(topic) => topic.kind == Kind::Command,
            // RabbitMQ 3 returns a direct reply even when it delivers it.
            _ => !self.is_direct_reply(),
        }
    }

    /// Our reply queues are durable only to outlive a connection. Writing a reply to disk would
    /// slow the next one down.
    pub(super) fn is_persistent(&self) -> bool {
        match self {
            Self::Exchange(name) | Self::Queue(name) => !name.starts_with(names::REPLIES_PREFIX),
            Self::Topic(_) | Self::Aside(_) => true,
        }
    }
}

/// The exchanges that one channel can publish to without being closed.
pub(super) struct Known<'a> {
    shared: &'a Shared,
    admin: Admin,
    names: HashSet<String>,
}

impl<'a> Known<'a> {
    /// With `trusting`, what start-up declared is taken to be there still.
    pub(super) fn new(shared: &'a Shared, link: &Link, trusting: bool) -> Self {
        // Start-up does not know the bases of a fault.
        let topics = shared
            .topology
            .topics
            .iter()
            .map(|topic| topic.name.clone());
        let topics = topics.filter(|name| !name.starts_with(names::ANY_FAULT));
        let queues = shared.topology.queues.iter();
        let asides =
            queues.flat_map(|queue| [names::error(&queue.name), names::skipped(&queue.name)]);
        let names = if trusting {
            topics.chain(asides).collect()
        } else {
            HashSet::new()
        };
        Self {
            shared,
            admin: Admin::new(&link.consuming),
            names,
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.names.remove(name);
    }

    /// The exchange to publish to. `None` if there is none, and so no subscriber either.
    pub(super) async fn exchange(
        &mut self,
        target: &Target,
    ) -> Result<Option<String>, TransportError> {
        let verify_only = self.shared.settings.verify_only;
        let queues = &self.shared.topology.queues;
        let is_hosted = |name: &str| queues.iter().any(|queue| queue.name == name);
        let exchange = match target {
            Target::Queue(_) => return Ok(Some(String::new())),
            Target::Exchange(name) => return Ok(Some(name.clone())),
            _ if self.names.contains(target.name()) => return Ok(Some(target.name().to_owned())),
            Target::Aside(name) if is_hosted(name) => return Ok(Some(name.clone())),
            Target::Topic(topic) if verify_only => self.nearest(topic).await?,
            Target::Topic(topic) => Some(self.declare(topic).await?),
            Target::Aside(name) if verify_only => self.may_exist(name).await?.then(|| name.clone()),
            Target::Aside(name) => {
                provision::declare_aside(&mut self.admin, self.shared.settings.quorum, name)
                    .await?;
                Some(name.clone())
            }
        };
        self.names.extend(
            exchange
                .clone()
                .filter(|exchange| exchange == target.name()),
        );
        Ok(exchange)
    }

    /// From 4.2.6, RabbitMQ does not tell a user without a permission. Publishing will.
    async fn may_exist(&mut self, exchange: &str) -> Result<bool, Failure> {
        match self.admin.has_exchange(exchange).await {
            Err(failure) if failure.is(ACCESS_REFUSED) => Ok(true),
            exists => exists,
        }
    }

    /// The topic's exchange if it exists, or else the first of its bases' that does.
    async fn nearest(&mut self, topic: &Topic) -> Result<Option<String>, TransportError> {
        for name in std::iter::once(&topic.name).chain(&topic.bases) {
            if names::fits(name) && self.may_exist(name).await? {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    async fn declare(&mut self, topic: &Topic) -> Result<String, TransportError> {
        // A fault's name can be too long where its message's is not. Its bases still get it.
        let exchange = if names::fits(&topic.name) {
            topic.name.clone()
        } else {
            names::stand_in(&topic.name)
        };
        provision::declare_topic(&mut self.admin, &exchange).await?;
        for base in topic.bases.iter().filter(|base| names::fits(base)) {
            provision::declare_topic(&mut self.admin, base).await?;
            self.admin
                .bind(&Binding::to_exchange(&exchange, base))
                .await?;
        }
        Ok(exchange)
    }
}
