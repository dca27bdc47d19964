//! The start-up gate, and the wiring of a bus that passes it.

use std::sync::Arc;

use super::background::{self, Presence};
use super::contracts::Contracts;
use super::database::Database;
use super::dispatch::{self, Callee, Handler};
use super::handle::Running;
use super::hosted::Hosted;
use super::hosting::{self, Hosting};
use super::outbox::Keeper;
use super::policy::{Policy, Settings};
use super::probe::Probe;
use super::replies::Replies;
use super::scheduler::Scheduler;
use super::shared::Shared;
use super::{Bus, BusBuilder, Error, Retry, endpoint};
use crate::catalog::Catalog;
use crate::envelope;
use crate::store::{MemoryStore, Store};
use crate::topology::{Queue, Topology};
use crate::transport::{InMemory, Transport};

/// The name of a sender that is no endpoint.
const ANONYMOUS: &str = "nimbus";

impl BusBuilder {
    /// Checks the catalog and these settings, connects, and starts handling messages.
    ///
    /// Nothing reaches the transport or the store unless every check passes.
    pub async fn start(self) -> Result<Bus, Error> {
        start(self).await
    }
}

async fn start(mut builder: BusBuilder) -> Result<Bus, Error> {
    let transport = builder
        .transport
        .take()
        .unwrap_or_else(|| Arc::new(InMemory::new()));
    let store = builder
        .store
        .take()
        .unwrap_or_else(|| Arc::new(MemoryStore::new()));

    let policy = Policy::choose(&*transport, &*store, builder.failover_after);

    let catalog = Catalog::collect();
    let partial = builder.partial || !policy.queue_is_volatile;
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
    problems.extend(wrong_transactions(&builder, &hosting));
    problems.extend(unclear_handler_names(&builder));
    problems.extend(zero_concurrency(&builder));
    problems.extend(later_tries_without_custody(&builder, &hosting, policy));
    if policy.broker_keeps_failures() {
        problems.extend(keyed_without_store(&topology));
    }
    if !policy.queue_is_volatile {
        problems.extend(hosting::undeclared(&hosting));
    }
    if !problems.is_empty() {
        return Err(Error::Setup(problems.join("\n\nAlso, ")));
    }

    hosting::log(&hosting);

    let started = connect(
        builder,
        Arc::clone(&transport),
        store,
        catalog,
        &topology,
        &hosting,
    )
    .await;
    if started.is_err() {
        transport.close().await;
    }
    started
}

async fn connect(
    mut builder: BusBuilder,
    transport: Arc<dyn Transport>,
    store: Arc<dyn Store>,
    catalog: Catalog,
    topology: &Topology,
    hosting: &Hosting,
) -> Result<Bus, Error> {
    transport.start(topology).await?;
    transport.lend_store(Arc::new(Probe(Arc::clone(&store))));
    let sends_as = builder.sends_as.map(str::to_owned);
    let mut names: Vec<String> = hosting.keys().cloned().chain(sends_as).collect();
    store.register(&names, &catalog).await?;
    let source = builder.sends_as.or(match &names[..] {
        [only] => Some(only.as_str()),
        _ => None,
    });
    let address = transport.address(source.unwrap_or(ANONYMOUS));
    match builder.sends_as {
        Some(_) => names.rotate_right(1),
        None if names.is_empty() => names.push(ANONYMOUS.to_owned()),
        None => {}
    }
    let scheme = address.split(':').next().unwrap_or_default();
    let shared = Arc::new(Shared {
        // A store may have gained abilities as it registered.
        policy: Policy::choose(&*transport, &*store, builder.failover_after),
        transport,
        store,
        database: (builder.outbox.take()).map(|outbox| Arc::new(Database::new(outbox))),
        replica: envelope::new_id(),
        term: Default::default(),
        senders: names,
        system: scheme.trim_end_matches('s').to_owned(),
        limits: builder.limits,
        request_timeout: builder.request_timeout,
        states: std::mem::take(&mut builder.states),
        propagator: builder.propagator.take(),
        contracts: Contracts::collect(),
        routes: Default::default(),
        external_topics: topology.external_topics.clone(),
        replies: Replies::new(),
        handlers_awaiting_replies: Default::default(),
        timer_is_near: Default::default(),
        troubles: Default::default(),
        stopping: Default::default(),
        skipped: Default::default(),
    });
    if !shared.policy.fenced && !shared.policy.store_is_volatile {
        tracing::warn!("{}", shared.policy.lacks("fencing replicas", "custody"));
    }

    let (mut prepared, mut mailboxes) = (Vec::new(), Vec::new());
    for queue in &topology.queues {
        let endpoint = prepare(&builder, &shared, queue, &hosting[&queue.name]).await?;
        mailboxes.push((queue.name.clone(), endpoint.1.mailbox.clone()));
        prepared.push(endpoint);
    }
    let presence = Presence::announce(&shared, &builder.version, mailboxes).await?;

    // No handler runs unless every endpoint could start.
    let scheduler = Arc::new(Scheduler::new(&shared));
    let mut background = vec![
        tokio::spawn(background::prune(Arc::clone(&shared))),
        tokio::spawn(Arc::clone(&scheduler).run()),
    ];
    #[cfg(feature = "metrics")]
    background.push(tokio::spawn(super::meters::count_blocked_sessions(
        Arc::clone(&shared.store),
        hosting.keys().cloned().collect(),
    )));
    if let Some(presence) = &presence {
        background.push(tokio::spawn(Arc::clone(presence).stay_alive()));
        background.push(tokio::spawn(Arc::clone(presence).keep_looking()));
    }
    let with_inbox = hosting
        .iter()
        .filter(|(_, handlers)| handlers.iter().any(|each| takes_transaction(each)));
    Ok(Bus::new(Running {
        outbox: Keeper::spawn(&shared, with_inbox.map(|(name, _)| name.clone()).collect()),
        shared,
        address,
        catalog,
        endpoints: (prepared.into_iter().map(endpoint::Prepared::spawn)).collect(),
        presence,
        scheduler,
        background: background.iter().map(|task| task.abort_handle()).collect(),
        shutdown_deadline: builder.shutdown_deadline,
        report: Default::default(),
    }))
}

async fn prepare(
    builder: &BusBuilder,
    shared: &Arc<Shared>,
    queue: &Queue,
    handlers: &[&'static Handler],
) -> Result<endpoint::Prepared, Error> {
    let concurrency = builder.endpoint_concurrency.get(queue.name.as_str());
    let concurrency = concurrency.copied().unwrap_or(builder.concurrency);
    let settings = Settings {
        concurrency,
        prefetch: (builder.prefetch).max(concurrency.try_into().unwrap_or(u16::MAX)),
        prefetch_bytes: builder.prefetch_bytes,
        // Replicas compete for an unkeyed queue on a broker, so it can promise no order.
        ordered: queue.keyed || shared.policy.queue_is_volatile,
    };
    let callees = handlers.iter().map(|&handler| {
        Arc::new(Callee {
            handler,
            name: handler.function.into(),
            retry: retry_of(builder, &queue.name, handler).clone(),
            takes_transaction: takes_transaction(handler),
            middleware: builder.middleware.clone(),
            #[cfg(feature = "metrics")]
            meter: super::meters::HandlerMeter::new(&queue.name, handler.function),
        })
    });
    let entries = Vec::from_iter(handlers.iter().map(|handler| handler.entry));
    let hosted = Hosted::new(shared, &queue.name, settings, &entries);
    endpoint::prepare(hosted, callees.collect()).await
}

/// The nearest policy.
fn retry_of<'a>(builder: &'a BusBuilder, endpoint: &str, handler: &Handler) -> &'a Retry {
    let mut named = builder.handler_retries.iter();
    let own = named.find(|(name, _)| is_named(handler, name));
    (own.map(|(_, retry)| retry))
        .or(builder.endpoint_retries.get(endpoint))
        .unwrap_or(&builder.retry)
}

fn later_tries_without_custody(
    builder: &BusBuilder,
    hosting: &Hosting,
    policy: Policy,
) -> Option<String> {
    let mut handlers =
        (hosting.iter()).flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
    let (_, handler) = handlers
        .find(|(name, it)| !policy.fenced && retry_of(builder, name, it).has_later_tries())?;
    let feature = format!("`Retry::then_later`, which `{}` has,", handler.function);
    Some(policy.lacks(&feature, "custody") + ".")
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
            for state in handler.states() {
                if !builder.states.has(state) {
                    let (name, call) = (state.name, state.how_to_give());
                    problems.push(format!(
                        "the handler `{}` of the endpoint `{endpoint}` takes a `State<{name}>`, but \
                         the builder was given no value of that type{given}. Add {call}, \
                         or name the endpoints to run here with `.host::<..>()`.",
                        handler.function
                    ));
                }
            }
        }
    }
    problems
}

fn takes_transaction(handler: &Handler) -> bool {
    handler.transactions().next().is_some()
}

fn wrong_transactions(builder: &BusBuilder, hosting: &Hosting) -> Vec<String> {
    let given = (builder.outbox.as_ref()).map(|outbox| outbox.transaction_type());
    let problem = |endpoint: &str, handler: &Handler| {
        let mistake = match (&Vec::from_iter(handler.transactions())[..], given) {
            ([], _) => return None,
            ([(id, _)], Some((given, _))) if *id == given => return None,
            ([(_, name)], Some((_, given))) => format!(
                "a `{name}`, but the bus's outbox gives a `{given}`. Change its `Tx<..>`, or give \
                 `.outbox(..)` a pool of the handler's database."
            ),
            ([_], None) => "a transaction, but the bus has no outbox. Add \
                `.outbox(Outbox::open(pool).await?)`, or name the endpoints to run here with \
                `.host::<..>()`."
                .to_owned(),
            (several, _) => format!(
                "{} transactions, and only one can commit with its message. Remove the others.",
                several.len()
            ),
        };
        let function = handler.function;
        Some(format!(
            "the handler `{function}` of the endpoint `{endpoint}` takes {mistake}"
        ))
    };
    (hosting.iter())
        .flat_map(|(endpoint, all)| all.iter().filter_map(|each| problem(endpoint, each)))
        .collect()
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
