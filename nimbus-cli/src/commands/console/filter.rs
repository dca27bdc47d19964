//! A search, as it stands in a URL.

use nimbus_core::__tooling::envelope::{canonical_key, format_time};
use nimbus_core::store::Query;

use super::{page::Problem, params::Params};
use crate::commands::resolver::filter::parse_when;

const NAMES: [&str; 9] = [
    "endpoint",
    "type",
    "status",
    "id",
    "session",
    "conversation",
    "since",
    "until",
    "group",
];

pub(super) struct Filter {
    /// As it was typed, without anything that is not a filter.
    pub params: Params,
    pub query: Query,
}

impl Filter {
    pub(super) fn parse(params: &Params) -> Result<Self, Problem> {
        let text = |name| params.get(name).map(str::to_owned);
        let key = |name| params.get(name).map(|key| canonical_key(key).into_owned());
        let time = |name| {
            let time = params.get(name).map(|text| parse_when(text.trim()));
            (time.transpose()).map_err(|error| Problem::BadRequest(format!("{name}: {error}")))
        };
        let mut query = Query::default();
        query.endpoint = text("endpoint");
        query.message_type = text("type");
        query.message_id = key("id");
        query.conversation_id = key("conversation");
        query.session = key("session");
        query.status = parsed(params, "status")?;
        query.before = parsed(params, "before")?;
        (query.since, query.until) = (time("since")?, time("until")?);
        let params = params.keeping(|name| NAMES.contains(&name));
        Ok(Self { params, query })
    }

    /// The id of a group of failures.
    pub(super) fn group(&self) -> Option<&str> {
        self.params.get("group")
    }

    /// The same search with fixed times: `since=1h` means something else a minute later.
    pub(super) fn pinned(&self) -> Params {
        let mut params = self.params.clone();
        for (name, time) in [("since", self.query.since), ("until", self.query.until)] {
            if let Some(time) = time {
                params = params.with(name, format_time(time));
            }
        }
        params
    }
}

pub(super) fn parsed<T>(params: &Params, name: &str) -> Result<Option<T>, Problem>
where
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    let value = params.get(name).map(str::parse).transpose();
    value.map_err(|error| Problem::BadRequest(format!("{name}: {error}")))
}
