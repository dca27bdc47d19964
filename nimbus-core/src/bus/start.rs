//! The start-up gate, and the wiring of a bus that passes it.

use std::sync::Arc;
use std::time::Duration;

use super::dispatch::{self, Handler};
use super::endpoint::{self, Contracts, Hosted, HostedHandler, Settings};
use super::handle::Running;
use super::hosting::{self, Hosting};
use super::requests::Requests;
use super::shared::Shared;
use super::{Bus, BusBuilder, Error, clock};
use crate::catalog::Catalog;
use crate::store::{MemoryStore, Store};
use crate::topology::Topology;
use crate::transport::InMemory;

const PRUNE_EVERY: Duration = Duration::from_secs(60);

pub(crate) async fn start(mut builder: BusBuilder) -> Result<Bus, Error> {
    let transport = builder
        .transport
        .take()
        .unwrap_or_else(|| Arc::new(InMemory::new()));
    let store = builder
        .store
        .take()
        .unwrap_or_else(|| Arc::new(MemoryStore::new()));

    let catalog = Catalog::collect();
    let partial = builder.partial || transport.is_durable();
    let mut report = if partial {
        catalog.validate_partial()
    } else {
        catalog.validate()
    };
    hosting::apply_settings(&mut report)?;
    if report.has_errors() {
        return Err(Error::Catalog(report));
    }
    let hosting = hosting::chosen(&builder);
    let mut topology = Topology::plan(&catalog);
    topology
        .queues
        .retain(|queue| hosting.contains_key(&queue.name));

    let mut problems = Vec::new();
    problems.extend(external_hosts(&builder, &catalog));
    problems.extend(missing_states(&builder, &hosting));
    problems.extend(unclear_handler_names(&builder));
    problems.extend(zero_concurrency(&builder));
    if transport.is_durable() && !store.is_durable() {
        problems.extend(keyed_without_store(&topology));
    }
    if transport.is_durable() {
        problems.extend(hosting::undeclared(&hosting));
    }
    if !problems.is_empty() {
        return Err(Error::Setup(problems.join("\n\nAlso, ")));
    }

    hosting::log(&hosting);

    let address = transport.address("");
    let shared = Arc::new(Shared {
        system: address
            .split(':')
            .next()
            .unwrap_or_default()
            .trim_end_matches('s')
            .to_owned(),
        transport,
        store,
        limits: builder.limits,
        request_timeout: builder.request_timeout,
        states: std::mem::take(&mut builder.states),
        middleware: std::mem::take(&mut builder.middleware),
        propagator: builder.propagator.take(),
        routes: Default::default(),
        requests: Requests::new(),
        handlers_awaiting_replies: Default::default(),
        stopping: Default::default(),
    });
    let started = connect(&builder, &shared, catalog, &topology, &hosting).await;
    if started.is_err() {
        shared.transport.close().await;
    }
    started
}

async fn connect(
    builder: &BusBuilder,
    shared: &Arc<Shared>,
    catalog: Catalog,
    topology: &Topology,
    hosting: &Hosting,
) -> Result<Bus, Error> {
    shared.transport.start(topology).await?;
    let sends_as = builder.sends_as.map(str::to_owned);
    let names: Vec<String> = hosting.keys().cloned().chain(sends_as).collect();
    shared.store.register(&names, &catalog).await?;

    let contracts = Arc::new(Contracts::collect());
    let mut prepared = Vec::new();
    for queue in &topology.queues {
        let concurrency = builder.endpoint_concurrency.get(queue.name.as_str());
        let concurrency = concurrency.copied().unwrap_or(builder.concurrency);
        let settings = Settings {
            concurrency,
            prefetch: builder
                .prefetch
                .max(concurrency.try_into().unwrap_or(u16::MAX)),
            // Replicas compete for an unkeyed queue on a broker, so it can promise no order.
            ordered: queue.keyed || !shared.transport.is_durable(),
        };
        let handlers = hosting[&queue.name].iter().map(|&registration| {
            let named = builder
                .handler_retries
                .iter()
                .find(|(name, _)| is_named(registration, name));
            let retry = named
                .map(|(_, retry)| retry)
                .or(builder.endpoint_retries.get(&*queue.name));
            HostedHandler {
                registration,
                name: registration.function.into(),
                retry: retry.unwrap_or(&builder.retry).clone(),
            }
        });
        let hosted = Hosted::new(
            shared,
            &queue.name,
            settings,
            &contracts,
            handlers.collect(),
        );
        prepared.push(endpoint::prepare(hosted).await?);
    }

    // No handler runs unless every endpoint could start.
    let endpoints = prepared
        .into_iter()
        .map(endpoint::Prepared::spawn)
        .collect();
    let source = builder.sends_as.or(match &names[..] {
        [only] => Some(only.as_str()),
        _ => None,
    });
    Ok(Bus::new(Running {
        address: shared.transport.address(source.unwrap_or("nimbus")),
        shared: Arc::clone(shared),
        catalog,
        endpoints,
        pruning: tokio::spawn(prune(Arc::clone(&shared.store))).abort_handle(),
        shutdown_deadline: builder.shutdown_deadline,
        report: Default::default(),
    }))
}

async fn prune(store: Arc<dyn Store>) {
    loop {
        if let Err(error) = store.prune(clock::now()).await {
            tracing::warn!(%error, "the store could not drop old history");
        }
        tokio::time::sleep(PRUNE_EVERY).await;
    }
}

fn is_named(handler: &Handler, name: &str) -> bool {
    handler
        .function
        .strip_suffix(name)
        .is_some_and(|path| path.is_empty() || path.ends_with("::"))
}

fn external_hosts(builder: &BusBuilder, catalog: &Catalog) -> Vec<String> {
    let is_real = |name| {
        catalog
            .endpoints
            .iter()
            .any(|each| each.name == name && !each.external)
    };
    let external = builder.hosts.iter().filter(|&&name| !is_real(name));
    external
        .map(|name| {
            format!(
                "the endpoint `{name}` is declared `external`, so this process has no handlers \
                 for it. Remove its `.host::<..>()`, or link the crate that implements it."
            )
        })
        .collect()
}

fn missing_states(builder: &BusBuilder, hosting: &Hosting) -> Vec<String> {
    let given = match Vec::from_iter(builder.state_names.iter().copied()).join("`, `") {
        none if none.is_empty() => none,
        names => format!(", only `{names}`"),
    };
    let mut problems = Vec::new();
    for (endpoint, handlers) in hosting {
        for handler in handlers {
            for (id, name) in handler.states() {
                if !builder.states.contains_key(&id) {
                    problems.push(format!(
                        "the handler `{}` of the endpoint `{endpoint}` takes a `State<{name}>`, but \
                         the builder was given no value of that type{given}. Add `.state(..)` with a \
                         `{name}`, or name the endpoints to run here with `.host::<..>()`.",
                        handler.function
                    ));
                }
            }
        }
    }
    problems
}

fn unclear_handler_names(builder: &BusBuilder) -> Vec<String> {
    let handlers = dispatch::handlers();
    let functions = |name: Option<&str>| -> Vec<&str> {
        let all = handlers.iter().map(|&(_, handler)| handler);
        all.filter(|each| name.is_none_or(|name| is_named(each, name)))
            .map(|each| each.function)
            .collect()
    };
    let problem = |name: &String| match &functions(Some(name))[..] {
        [_] => None,
        [] => Some(format!(
            "`.handler_retry({name:?}, ..)` names no handler. The handlers are: {}.",
            functions(None).join(", ")
        )),
        several => Some(format!(
            "`.handler_retry({name:?}, ..)` fits several handlers. Write one of: {}.",
            several.join(", ")
        )),
    };
    builder.handler_retries.keys().filter_map(problem).collect()
}

fn zero_concurrency(builder: &BusBuilder) -> Option<String> {
    let mut all = builder
        .endpoint_concurrency
        .values()
        .chain([&builder.concurrency]);
    all.any(|&messages| messages == 0)
        .then(|| "a concurrency of 0 would never handle a message. Use 1 or more.".to_owned())
}

fn keyed_without_store(topology: &Topology) -> impl Iterator<Item = String> {
    topology.queues.iter().filter(|queue| queue.keyed).map(|queue| {
        format!(
            "the endpoint `{}` consumes messages with a `#[session_key]` from a broker, but its \
             store is in memory. Messages behind a failed one wait in the store, so a restart would \
             lose them. Add a durable store: `.store(nimbus_resolver::connect(url).await?)`.",
            queue.name
        )
    })
}
