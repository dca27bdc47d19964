//! The subcommands. Each module has a clap `Args`, whose doc comment is its help, and a
//! `fn run(args: Args) -> anyhow::Result<Exit>`.

mod asyncapi;
mod check;
mod codegen;
mod completions;
#[cfg(feature = "resolver")]
mod console;
mod diff;
mod explain;
mod export;
mod fixtures;
mod graph;
mod list;
mod lock;
#[cfg(feature = "resolver")]
mod outbox;
#[cfg(feature = "resolver")]
mod resolver;
#[cfg(any(feature = "rabbitmq", feature = "servicebus"))]
mod topology;
mod verify;

macro_rules! commands {
    ($($(#[cfg($condition:meta)])? $name:ident => $($module:ident)::+,)*) => {
        #[derive(Debug, clap::Subcommand)]
        pub(crate) enum Command {
            $($(#[cfg($condition)])? $name(Box<$($module)::+::Args>),)*
        }

        impl Command {
            pub(crate) fn run(self) -> anyhow::Result<crate::Exit> {
                match self {
                    $($(#[cfg($condition)])? Self::$name(args) => $($module)::+::run(*args),)*
                }
            }
        }
    };
}

// In the order of `nb --help`.
commands! {
    Check => check,
    Explain => explain,
    List => list,
    Graph => graph,
    Export => export,
    Diff => diff,
    Lock => lock,
    Asyncapi => asyncapi,
    Codegen => codegen,
    Fixtures => fixtures,
    Verify => verify,
    #[cfg(feature = "resolver")]
    Messages => resolver::messages,
    #[cfg(feature = "resolver")]
    Show => resolver::show,
    #[cfg(feature = "resolver")]
    Resubmit => resolver::resubmit,
    #[cfg(feature = "resolver")]
    Skip => resolver::skip,
    #[cfg(feature = "resolver")]
    Edit => resolver::edit,
    #[cfg(feature = "resolver")]
    Services => resolver::services,
    #[cfg(feature = "resolver")]
    Pause => resolver::services::pause,
    #[cfg(feature = "resolver")]
    Resume => resolver::services::resume,
    #[cfg(feature = "resolver")]
    Forget => resolver::services::forget,
    #[cfg(feature = "resolver")]
    Scheduled => resolver::scheduled,
    #[cfg(feature = "resolver")]
    Handoffs => resolver::handoffs,
    #[cfg(feature = "resolver")]
    Console => console,
    #[cfg(feature = "resolver")]
    Outbox => outbox,
    #[cfg(any(feature = "rabbitmq", feature = "servicebus"))]
    Topology => topology,
    Completions => completions,
}
