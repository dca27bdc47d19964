//! What the namespace has now.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;

use crate::failure::Result;
use crate::management::{Entity, Filter, Management};
use crate::names;

/// How many requests are made at a time. Management is throttled early.
const AT_ONCE: usize = 8;
const PAUSED: &str = "paused";
const NEXT: &str = "next=";

/// Who owns a command. All but the owner is kept in the subscription's `UserMetadata`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claim {
    pub(crate) owner: String,
    /// Its owner's rules are changing, so senders wait.
    pub(crate) is_paused: bool,
    /// The endpoint that a prepared move will give it to.
    pub(super) next: Option<String>,
}

/// A subscription to the shared topic.
pub(crate) struct Subscription {
    pub(super) entity: Entity,
    /// Where it forwards to.
    pub(super) queue: Option<String>,
    /// With their names.
    pub(crate) rules: Vec<(String, Filter)>,
}

impl Claim {
    pub(super) fn of(owner: &str) -> Self {
        Self {
            owner: owner.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn paused(self) -> Self {
        Self {
            is_paused: true,
            ..self
        }
    }

    pub(super) fn read(management: &Management, entity: &Entity) -> Self {
        let metadata = entity.get("UserMetadata").unwrap_or_default();
        let mut words = metadata.split(' ');
        Self {
            owner: forwarded_to(management, entity).unwrap_or_else(|| "(none)".to_owned()),
            is_paused: words.clone().any(|word| word == PAUSED),
            next: words
                .find_map(|word| word.strip_prefix(NEXT))
                .map(str::to_owned),
        }
    }

    pub(super) fn metadata(&self) -> String {
        let state = if self.is_paused { PAUSED } else { "open" };
        match &self.next {
            Some(next) => format!("{state} {NEXT}{next}"),
            None => state.to_owned(),
        }
    }

    /// The names of entities ignore case.
    pub(super) fn is_of(&self, endpoint: &str) -> bool {
        self.owner.eq_ignore_ascii_case(endpoint)
    }
}

impl Subscription {
    pub(super) fn is_of(&self, endpoint: &str) -> bool {
        self.entity
            .name
            .eq_ignore_ascii_case(&names::subscription(endpoint))
    }
}

fn forwarded_to(management: &Management, entity: &Entity) -> Option<String> {
    Some(
        management
            .settings
            .namespace
            .name_at(entity.get("ForwardTo")?),
    )
}

pub(crate) async fn claim(management: &Management, command: &str) -> Result<Option<Claim>> {
    let entity = management.get(&names::claim(command)).await?;
    Ok(entity.map(|entity| Claim::read(management, &entity)))
}

pub(super) async fn claims(
    management: &Management,
    commands: &BTreeSet<String>,
) -> Result<BTreeMap<String, Claim>> {
    let paths = Vec::from_iter(commands.iter().map(|command| names::claim(command)));
    let found = commands.iter().zip(entities(management, &paths).await?);
    let read = |(command, entity): (&String, Option<Entity>)| {
        Some((command.clone(), Claim::read(management, &entity?)))
    };
    Ok(found.filter_map(read).collect())
}

pub(super) async fn entities(
    management: &Management,
    names: &[String],
) -> Result<Vec<Option<Entity>>> {
    let mut all = Vec::new();
    for some in names.chunks(AT_ONCE) {
        all.extend(try_join_all(some.iter().map(|name| management.get(name))).await?);
    }
    Ok(all)
}

pub(crate) async fn subscriptions(management: &Management) -> Result<Vec<Subscription>> {
    let listed = management
        .list(&format!("{}/subscriptions", names::BUS))
        .await?;
    let mut all = Vec::new();
    for some in listed.chunks(AT_ONCE) {
        all.extend(try_join_all(some.iter().map(|entity| with_rules(management, entity))).await?);
    }
    Ok(all)
}

async fn with_rules(management: &Management, entity: &Entity) -> Result<Subscription> {
    let rules = management
        .list(&format!("{}/rules", names::on_bus(&entity.name)))
        .await?;
    Ok(Subscription {
        queue: forwarded_to(management, entity),
        entity: entity.clone(),
        rules: rules
            .iter()
            .map(|rule| (rule.name.clone(), rule.filter()))
            .collect(),
    })
}

/// How many messages a queue or subscription has yet to pass on. `None` if there is no such thing.
pub(super) async fn backlog(management: &Management, name: &str) -> Result<Option<u64>> {
    let entity = management.get(name).await?;
    Ok(entity.map(|it| {
        it.count("ActiveMessageCount")
            .saturating_add(it.count("TransferMessageCount"))
    }))
}
