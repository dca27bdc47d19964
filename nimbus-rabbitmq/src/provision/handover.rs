//! Carries out a move while senders and both endpoints go on working.
//!
//! 1. The command is also routed to the old queue through a switch: an exchange whose alternate
//!    exchange is the new endpoint's. A queue gets one copy, however many routes lead to it.
//! 2. The claim goes in transit, so that no service binds, and the old bindings go.
//! 3. The switch's one binding goes. From that moment every message reaches the new queue.
//! 4. If the command is keyed, the new endpoint holds it while the claim is in transit, which it
//!    stays until the old endpoint has answered a fence.
//! 5. The new endpoint gets the claim and its bindings, and the switch goes.
//!
//! Wherever this is cut short, the command has exactly one consumer.

use std::time::Duration;

use nimbus_core::catalog::Catalog;
use nimbus_core::topology::Queue;
use nimbus_core::transport::TransportError;

use super::Finding;
use super::step::Step;
use super::survey::Survey;
use crate::admin::{Admin, Binding, Marker};
use crate::failure::{Failure, unavailable};
use crate::fence::Fence;
use crate::names;

/// RabbitMQ routes a message exchange by exchange. After each change of route, this lets the
/// messages that began on the former one finish.
const SETTLE: Duration = Duration::from_millis(500);

pub(super) struct Handover<'a> {
    catalog: &'a Catalog,
    from: &'a str,
    takers: Vec<Taker<'a>>,
}

/// An endpoint that gets commands in this move.
struct Taker<'a> {
    queue: &'a Queue,
    switch: String,
    /// Those that it has not claimed yet.
    commands: Vec<&'a String>,
}

impl<'a> Handover<'a> {
    pub(super) fn new(catalog: &'a Catalog, from: &'a str, survey: &Survey<'a>) -> Self {
        let queues = survey.layout.topology.queues.iter();
        let takers = queues
            .filter(|queue| queue.name != from)
            .filter_map(|queue| {
                let is_new = |command: &&String| {
                    survey
                        .steps
                        .contains(&Step::Mark(names::claim(command), queue.name.clone()))
                };
                Some(Taker {
                    queue,
                    switch: names::switch(queue.claims.first()?),
                    commands: queue.claims.iter().filter(is_new).collect(),
                })
            });
        Self {
            catalog,
            from,
            takers: takers.collect(),
        }
    }

    /// Each command with the endpoint that gets it.
    fn transfers(&self) -> impl Iterator<Item = (&'a String, &'a String)> {
        let takers = self.takers.iter();
        takers.flat_map(|taker| {
            taker
                .commands
                .iter()
                .map(|&command| (command, &taker.queue.name))
        })
    }

    /// Adds the steps that let the new endpoints start without their claims.
    pub(super) async fn announce(&self, survey: &mut Survey<'_>) -> Result<(), Failure> {
        for (command, to) in self.transfers() {
            let name = names::next(command);
            match survey.admin.marker(&name, to).await? {
                Marker::Expected => continue,
                Marker::Other(other) => survey
                    .steps
                    .push(Step::Unmark(name.clone(), other.unwrap_or_default())),
                Marker::Absent => {}
            }
            survey.steps.push(Step::Mark(name, to.clone()));
        }
        Ok(())
    }

    /// Reports what makes the move unsafe now, and gives the commands that need a fence.
    pub(super) async fn check(
        &self,
        survey: &mut Survey<'_>,
        ordered: bool,
    ) -> Result<Vec<&'a String>, Failure> {
        let (from, mut fenced) = (self.from, Vec::new());
        for Taker {
            queue, commands, ..
        } in self.takers.iter().filter(|taker| !taker.queue.external)
        {
            for &command in commands {
                let to = &queue.name;
                let (running, unready) = replicas(survey.admin, to, command).await?;
                if unready > 0 {
                    let message = format!(
                        "the endpoint `{to}` is running, and {unready} of its {running} replicas are not \
                         ready for `{command}`: they would set it aside as unsupported. Run this move \
                         with `--prepare`, deploy `{to}` with the handler, and run it again"
                    );
                    survey
                        .findings
                        .push(Finding::conflict("not-ready", message));
                } else if running > 0
                    && ordered
                    && survey.layout.topology.keyed_topics.contains(command)
                {
                    fenced.push(command);
                }
            }
        }
        let Some(first) = fenced.first().filter(|_| !survey.plan().has_conflicts()) else {
            return Ok(fenced);
        };
        let (running, unready) = replicas(survey.admin, from, first).await?;
        let waiting = survey.admin.load(from).await?.unwrap_or_default().messages;
        let obstacle = match running {
            0 if waiting == 0 => return Ok(Vec::new()),
            0 => format!(
                "it is not running, and its queue holds messages ({waiting}). Start it with a `draining` handler"
            ),
            _ if unready > 0 => format!(
                "{unready} of its {running} replicas cannot say when they have finished. Deploy it \
                 with a `draining` handler, or stop it once its queue is empty"
            ),
            // A rehearsal: after the switch, the new endpoint would wait for this long.
            _ if !self.pass_fence(survey.admin, &fenced).await? => self.lateness(survey.admin),
            _ => return Ok(fenced),
        };
        let message = format!(
            "`{first}` is keyed, so newer messages must wait for those that `{from}` has, but \
             {obstacle}. To let them overtake, add `--unordered`"
        );
        survey
            .findings
            .push(Finding::conflict("not-ready", message));
        Ok(fenced)
    }

    fn lateness(&self, admin: &Admin) -> String {
        format!(
            "it has not finished them within {:?}. Let it catch up, retry or skip those that failed, \
             and run the move again",
            admin.timeout()
        )
    }

    async fn pass_fence(&self, admin: &mut Admin, commands: &[&String]) -> Result<bool, Failure> {
        let messages = self.catalog.messages.iter();
        let moving = messages.filter(|message| commands.contains(&&message.topic));
        Fence::pass(
            admin,
            self.from,
            moving.map(|message| message.urn.clone()).collect(),
        )
        .await
    }

    pub(super) async fn carry_out(
        &self,
        survey: &mut Survey<'_>,
        fenced: &[&String],
    ) -> Result<(), TransportError> {
        let from = self.from;
        let stays =
            |step: &Step| matches!(step, Step::Bind(binding) if binding.destination == from);
        survey
            .carry_out(|step| step.is_groundwork() || stays(step))
            .await?;
        // An external endpoint binds itself, when it starts.
        let switched = self
            .takers
            .iter()
            .filter(|taker| !taker.queue.external && !taker.commands.is_empty());
        if self.transfers().next().is_some() {
            for (command, to) in self.transfers() {
                replace(survey.admin, &names::next(command), to).await?;
            }
            for taker in switched.clone() {
                self.install(survey.admin, taker).await?;
            }
            for (command, _) in self.transfers() {
                replace(survey.admin, &names::claim(command), names::IN_TRANSIT).await?;
            }
            tokio::time::sleep(SETTLE).await;
            survey
                .carry_out(|step| matches!(step, Step::Unbind(_)))
                .await?;
            tokio::time::sleep(SETTLE).await;
            for taker in switched {
                survey
                    .admin
                    .unbind(&Binding::to_queue(&taker.switch, from))
                    .await?;
            }
            tokio::time::sleep(SETTLE).await;
            if !fenced.is_empty() && !self.pass_fence(survey.admin, fenced).await? {
                return Err(unavailable(format!(
                    "the move is unfinished, and the new endpoint waits for it: `{from}` has older \
                     messages, but {}. With `--unordered` it ends at once",
                    self.lateness(survey.admin)
                )));
            }
            for (command, to) in self.transfers() {
                let claim = names::claim(command);
                replace(survey.admin, &claim, to).await?;
                survey.retain(|step| !matches!(step, Step::Unmark(name, _) if *name == claim));
            }
        }
        survey.carry_out(|_| true).await?;
        tokio::time::sleep(SETTLE).await;
        for taker in &self.takers {
            survey.admin.delete_exchange(&taker.switch).await?;
            for command in &taker.queue.claims {
                survey.admin.delete_exchange(&names::next(command)).await?;
            }
        }
        Ok(())
    }

    async fn install(&self, admin: &mut Admin, taker: &Taker<'_>) -> Result<(), Failure> {
        // An earlier run may have thrown the switch, which must not be undone.
        for command in &taker.commands {
            if admin
                .marker(&names::claim(command), names::IN_TRANSIT)
                .await?
                == Marker::Expected
            {
                return Ok(());
            }
        }
        replace(admin, &taker.switch, &taker.queue.name).await?;
        if admin.load(self.from).await?.is_some() {
            admin
                .bind(&Binding::to_queue(&taker.switch, self.from))
                .await?;
        }
        for command in &taker.commands {
            admin
                .bind(&Binding::to_exchange(command, &taker.switch))
                .await?;
        }
        Ok(())
    }
}

/// Gives a marker this value. Whoever reads it meanwhile may declare it again as it was.
async fn replace(admin: &mut Admin, name: &str, value: &str) -> Result<(), Failure> {
    while admin.mark(name, value).await? != Marker::Expected {
        admin.delete_exchange(name).await?;
    }
    Ok(())
}

/// How many replicas read an endpoint's queue, and how many of them are not ready for the move.
async fn replicas(admin: &mut Admin, endpoint: &str, command: &str) -> Result<(u32, u32), Failure> {
    let ready = admin
        .load(&names::ready(endpoint, command))
        .await?
        .unwrap_or_default();
    // A replica that holds all the bytes it may is no consumer for the moment.
    let mut running = ready.consumers;
    // A busy quorum queue answers with zeros.
    for _ in 0..3 {
        running = running.max(admin.load(endpoint).await?.unwrap_or_default().consumers);
    }
    Ok((running, running - ready.consumers))
}
