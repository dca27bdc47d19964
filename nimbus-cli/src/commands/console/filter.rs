//! A search, as it stands in a URL. It means what the same options mean to `nb`.

use nimbus_core::__tooling::envelope::format_time;
use nimbus_core::store::Query;
use nimbus_resolver::{SqlStore, operator::ErrorFilter};

use super::{params::Params, problem::Problem};
use crate::commands::resolver::filter::{self, parse_when};

const NAMES: [&str; 10] = [
    "endpoint",
    "type",
    "status",
    "error",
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
    pub errors: ErrorFilter,
}

impl Filter {
    pub(super) async fn read(store: &SqlStore, params: &Params) -> Result<Self, Problem> {
        let text = |name| params.get(name).map(str::to_owned);
        let time = |name| {
            let time = params.get(name).map(parse_when).transpose();
            time.map_err(|error| Problem::BadRequest(format!("{name}: {error}")))
        };
        let options = filter::Filter {
            endpoint: text("endpoint"),
            message_type: text("type"),
            status: parsed(params, "status")?,
            // A field of spaces is a blank field.
            error: text("error").filter(|error| !error.trim().is_empty()),
            session: text("session"),
            conversation: text("conversation"),
            since: time("since")?,
            until: time("until")?,
        };
        let mut query = options.query(store, params.get("id")).await?;
        query.before = parsed(params, "before")?;
        let mut errors = options.errors();
        errors.group = text("group");
        Ok(Self {
            params: params.keeping(|name| NAMES.contains(&name)),
            query,
            errors,
        })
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
    let value = params.get(name).map(|text| text.trim().parse()).transpose();
    value.map_err(|error| Problem::BadRequest(format!("{name}: {error}")))
}
