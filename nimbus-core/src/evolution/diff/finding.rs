//! What a comparison finds.

use serde::Serialize;

use super::ChangeKind;
use crate::evolution::parties::Endpoints;

/// Every change between two versions of a catalog.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The breaking ones, then the safe ones, each by URN and path.
    pub findings: Vec<Finding>,
    /// Groups of endpoints, in an order of deployment that suits every breaking change.
    /// `None` where there is no such order.
    pub deployment: Option<Vec<Endpoints>>,
    /// The places in the new version where a change could go unnoticed.
    pub unchecked: Vec<Unchecked>,
}

/// One change to one message.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Its kind.
    pub change: ChangeKind,
    /// Whether it has any effect.
    pub breaking: bool,
    /// The message's name.
    pub message: String,
    /// The message's URN: the new one, where it has one.
    pub urn: String,
    /// Whether it is about the message or its reply.
    pub part: Part,
    /// The place in the body, such as `lines[].sku`. Empty for the whole.
    pub path: String,
    /// What changed, as the rest of a sentence about that place.
    pub summary: String,
    /// Who is harmed, in each direction in which anyone is.
    pub effects: Vec<Effect>,
    /// The side to deploy first, where that makes the message's changes safe.
    pub deploy_first: Option<First>,
    /// The old key or name and the new one, where one became the other.
    #[serde(skip)]
    pub(super) renamed: Option<(String, String)>,
}

/// A message, or the reply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    /// Written by senders and read by consumers.
    Message,
    /// Written by the consumer and read by senders.
    Reply,
}

/// What a change does in one direction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// Which version reads which.
    pub direction: Direction,
    /// What happens.
    pub outcome: Consequence,
    /// The endpoints that read, as far as the catalog knows them.
    pub readers: Endpoints,
    /// The endpoints that write, as far as the catalog knows them.
    pub writers: Endpoints,
}

/// Which version reads which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Direction {
    /// Old consumers reading new messages.
    OldReadsNew,
    /// New consumers reading queued and old messages.
    NewReadsOld,
}

/// What happens to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Consequence {
    /// The checker cannot tell.
    Unknown,
    /// It reads the message, but a value is lost or wrong.
    Misreads,
    /// It fails on some values, or changes them to fit.
    FailsOrMisreads,
    /// It cannot read the message.
    Fails,
    /// The message does not reach it.
    Misses,
    /// It gets a message that it did not get before.
    StartsReceiving,
    /// The message is a command to one side and an event to the other.
    DisagreesOnKind,
    /// Old and new messages are not in the same sessions.
    LosesOrder,
}

/// One side of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum First {
    /// The endpoints that consume it.
    Consumers,
    /// The endpoints that send it.
    Senders,
}

/// A place whose type is not fully known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unchecked {
    /// The message's URN.
    pub urn: String,
    /// The message's name.
    pub message: String,
    /// Whether it is in the message or its reply.
    pub part: Part,
    /// The place in the body.
    pub path: String,
    /// What is there.
    pub found: String,
}

impl Diff {
    /// The findings that harm someone.
    pub fn breaking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.breaking)
    }

    /// Whether any change harms someone.
    pub fn is_breaking(&self) -> bool {
        self.breaking().next().is_some()
    }
}

impl Finding {
    /// Whether it harms anyone in this direction.
    pub fn breaks(&self, direction: Direction) -> bool {
        self.effects
            .iter()
            .any(|effect| effect.direction == direction)
    }
}

impl Direction {
    pub(super) const BOTH: [Self; 2] = [Self::OldReadsNew, Self::NewReadsOld];

    /// Turns `(old, new)` into `(writer, reader)`, and back.
    pub(super) fn orient<T>(self, (first, second): (T, T)) -> (T, T) {
        match self {
            Self::NewReadsOld => (first, second),
            Self::OldReadsNew => (second, first),
        }
    }
}
