//! From one pasted value to whatever it is the id, key, name or error of.

use axum::{Extension, response::Redirect};
use nimbus_core::__tooling::envelope::canonical_key;
use nimbus_resolver::SqlStore;

use crate::commands::console::{
    catalog::{System, mentions},
    filter::Filter,
    params::Params,
    problem::Problem,
    state::Visiting,
    view::{messages, parts::contract_url, text::type_name},
};
use crate::commands::resolver::operation::scheduled;

const NOTHING: Problem = Problem::NotFound(
    "No message has that id, session key, conversation, endpoint, type or error, and no contract has that name.",
);

pub(crate) async fn show(Extension(visit): Visiting) -> Result<Redirect, Problem> {
    let (store, typed) = (visit.console.store.as_ref(), visit.params.get("q"));
    let typed = typed
        .filter(|text| !text.trim().is_empty())
        .ok_or(NOTHING)?;
    let (text, mut url) = (typed.trim(), None);
    if let Some(store) = store {
        let names = ["id", "session", "conversation", "endpoint"];
        let mut searches = Vec::from(names.map(|name| Params::of(name, typed)));
        let urns = store.message_types().await?.into_iter();
        let named = urns.filter(|urn| urn == text || type_name(urn).eq_ignore_ascii_case(text));
        searches.extend(named.map(|urn| Params::of("type", urn)));
        url = among_messages(store, searches).await?;
        let id = canonical_key(text);
        if url.is_none() && scheduled(store, &id).await?.is_some() {
            url = Some(Params::of("id", id).url("/waiting"));
        }
    }
    if url.is_none() {
        url = in_catalog(&*visit.console.system().await?, text);
    }
    if let Some(store) = store.filter(|_| url.is_none()) {
        url = among_messages(store, vec![Params::of("error", text)]).await?;
    }
    url.map(|url| Redirect::to(&url)).ok_or(NOTHING)
}

/// The page of the first search that finds anything.
async fn among_messages(
    store: &SqlStore,
    searches: Vec<Params>,
) -> Result<Option<String>, Problem> {
    for search in searches {
        let mut filter = Filter::read(store, &search).await?;
        filter.query.limit = Some(2);
        match &store.find_in(&filter.query, Some(&filter.errors)).await?[..] {
            [] => {}
            [only] if filter.query.message_id.is_some() => return Ok(Some(messages::url(only))),
            _ => return Ok(Some(search.url("/messages"))),
        }
    }
    Ok(None)
}

fn in_catalog(system: &System, text: &str) -> Option<String> {
    if system
        .catalog
        .endpoints
        .iter()
        .any(|each| each.name == text)
    {
        return Some(Params::of("endpoint", text).url("/catalog"));
    }
    let mut flows = system.catalog.flows();
    flows.retain(|flow| mentions(flow, text));
    let is_it = |name: &str| name.eq_ignore_ascii_case(text);
    let named = Vec::from_iter(
        flows
            .iter()
            .filter(|flow| is_it(flow.name) || is_it(flow.urn)),
    );
    match (&named[..], &flows[..]) {
        (_, []) => None,
        (&[only], _) | (_, [only]) => contract_url(only.urn),
        _ => Some(Params::of("q", text).url("/catalog")),
    }
}
