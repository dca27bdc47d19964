//! Compares the namespace with a topology, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::__tooling::provision::{Routes, findings};
use nimbus_core::topology::Queue;

use super::entities::Comparison;
use super::layout;
use super::live::{self, Claim, Subscription};
use super::step::Step;
use crate::failure::{Cause, Failure, Result};
use crate::management::{Filter, Management};
use crate::{Finding, Plan, names};

pub(super) struct Survey<'a> {
    pub(super) management: &'a Management,
    pub(super) routes: Routes<'a>,
    pub(super) subscriptions: Vec<Subscription>,
    /// Those that have been read, by command.
    pub(super) claims: BTreeMap<String, Claim>,
    pub(super) steps: Vec<Step>,
    pub(super) findings: Vec<Finding>,
    /// The commands that the topology gives to one endpoint, while another still has them.
    pub(super) elsewhere: BTreeSet<String>,
}

impl<'a> Survey<'a> {
    /// Starts with the shared topic.
    pub(super) async fn new(management: &'a Management, routes: Routes<'a>) -> Result<Self> {
        let (mut steps, mut findings) = (Vec::new(), Vec::new());
        let bus = management.get(names::BUS).await;
        if !matches!(
            bus,
            Ok(Some(_))
                | Err(Failure {
                    cause: Cause::Denied | Cause::Passing,
                    ..
                })
        ) && management.tier().await?.as_deref() == Some("Basic")
        {
            return Err(Cause::Refused.because(format_args!(
                "the namespace {} has the Basic tier, which lacks topics, forwarding and sessions. \
                 Nimbus needs Standard or Premium",
                management.settings.namespace
            )));
        }
        match bus? {
            Some(bus) => Comparison::new("Topic", names::BUS, &bus, &mut findings).bus(),
            None => steps.push(Step::Bus),
        }
        Ok(Self {
            management,
            routes,
            subscriptions: Vec::new(),
            claims: BTreeMap::new(),
            steps,
            findings,
            elsewhere: BTreeSet::new(),
        })
    }

    /// Everything that the topology's endpoints need. `giver` lets its claims be taken.
    pub(super) async fn endpoints(&mut self, giver: Option<&str>) -> Result<()> {
        let (management, routes) = (self.management, self.routes);
        self.subscriptions = live::subscriptions(management).await?;
        let mut commands = BTreeSet::new();
        for endpoint in &routes.topology.queues {
            commands.extend(endpoint.claims.iter().cloned());
            for topic in &endpoint.draining {
                commands.extend(routes.commands_reaching(topic).cloned());
            }
        }
        self.read_claims(commands).await?;
        for endpoint in &routes.topology.queues {
            self.queues(endpoint).await?;
            self.claim(endpoint, giver).await?;
            self.subscribe(endpoint);
        }
        Ok(())
    }

    pub(super) async fn read_claims(&mut self, mut commands: BTreeSet<String>) -> Result<()> {
        commands.retain(|command| !self.claims.contains_key(command));
        self.claims
            .extend(live::claims(self.management, &commands).await?);
        Ok(())
    }

    pub(super) fn subscription(&self, endpoint: &str) -> Option<&Subscription> {
        self.subscriptions.iter().find(|it| it.is_of(endpoint))
    }

    pub(super) fn owns(&self, endpoint: &str, command: &str) -> bool {
        self.claims
            .get(command)
            .is_some_and(|claim| claim.is_of(endpoint))
    }

    /// The steps that would remove those of an endpoint's rules.
    pub(super) fn removals(
        &self,
        endpoint: &str,
        is_unwanted: impl Fn(&Filter) -> bool,
    ) -> Vec<Step> {
        let rules = self
            .subscription(endpoint)
            .into_iter()
            .flat_map(|it| &it.rules);
        let removal = |(rule, filter): &(String, Filter)| Step::Unsubscribe {
            endpoint: endpoint.to_owned(),
            rule: rule.clone(),
            filter: filter.clone(),
        };
        rules
            .filter(|(_, filter)| is_unwanted(filter))
            .map(removal)
            .collect()
    }

    pub(super) fn takes(&self, filter: &Filter, command: &str) -> bool {
        filter.takes(command, self.routes.bases(command))
    }

    async fn queues(&mut self, endpoint: &Queue) -> Result<()> {
        let names = layout::queues(endpoint);
        let found = live::entities(self.management, &names).await?;
        for (name, entity) in names.into_iter().zip(found) {
            let sessions = endpoint.keyed && name == endpoint.name;
            let Some(entity) = entity else {
                self.steps.push(Step::Queue { name, sessions });
                continue;
            };
            let comparison = Comparison::new("Queue", &name, &entity, &mut self.findings);
            if !endpoint.external {
                comparison.queue(sessions);
            }
        }
        Ok(())
    }

    async fn claim(&mut self, endpoint: &Queue, giver: Option<&str>) -> Result<()> {
        let name = &endpoint.name;
        for command in &endpoint.claims {
            match self.claims.get(command).cloned() {
                None => match self.management.get(&names::claim_topic(command)).await? {
                    None => self.steps.push(Step::CommandTopic(command.clone())),
                    Some(topic) => drop(Comparison::new(
                        "Topic",
                        &names::claim_topic(command),
                        &topic,
                        &mut self.findings,
                    )),
                },
                Some(claim) if claim.is_of(name) && claim.is_paused => {}
                Some(claim) if claim.is_of(name) => continue,
                Some(claim) if giver.is_some_and(|giver| claim.is_of(giver)) => {
                    self.steps.push(Step::Release {
                        command: command.clone(),
                        claim,
                    });
                }
                Some(claim) => {
                    self.findings.push(
                        match claim.next.as_ref() == Some(name) && giver.is_none() {
                            true => findings::awaited(command, name),
                            false => findings::claimed(command, &claim.owner, name),
                        },
                    );
                    self.elsewhere.insert(command.clone());
                    continue;
                }
            }
            self.steps.push(Step::Claim {
                command: command.clone(),
                endpoint: name.clone(),
            });
        }
        Ok(())
    }

    fn subscribe(&mut self, endpoint: &Queue) {
        let name = &endpoint.name;
        let existing = self.subscriptions.iter().find(|it| it.is_of(name));
        match existing {
            None => self.steps.push(Step::Subscription(name.clone())),
            Some(Subscription { entity, queue, .. }) => {
                Comparison::new("Subscription", &entity.name, entity, &mut self.findings)
                    .subscription(queue.as_deref(), name);
            }
        }
        for filter in layout::rules(self.routes, endpoint) {
            let rules = existing.map_or(&[][..], |it| &it.rules);
            if rules.iter().any(|(_, found)| *found == filter)
                || self.elsewhere.iter().any(|it| self.takes(&filter, it))
            {
                continue;
            }
            let rule = names::rule(&filter.to_string());
            if let Some((_, found)) = rules.iter().find(|(it, _)| it.eq_ignore_ascii_case(&rule)) {
                let message = format!(
                    "the rule `{rule}` of the endpoint `{name}` takes {found}, and Nimbus needs {filter}. Delete it"
                );
                self.findings
                    .push(Finding::conflict("different-arguments", message));
            }
            self.steps.push(Step::Subscribe {
                endpoint: name.clone(),
                filter,
            });
        }
        // A `draining` handler gets nothing new, unless its command has not moved yet.
        for topic in &endpoint.draining {
            if !self
                .routes
                .commands_reaching(topic)
                .any(|command| self.owns(name, command))
            {
                let ended = self.removals(
                    name,
                    |filter| matches!(filter, Filter::Topic(it) if it == topic),
                );
                self.steps.extend(ended);
            }
        }
    }

    pub(super) fn plan(&self) -> Plan {
        let changes = self.steps.iter().map(|step| (step.phase(), step.change()));
        Plan::new(changes, self.findings.clone())
    }
}
