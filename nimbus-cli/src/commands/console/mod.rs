//! The web console. Each layer uses only those below it:
//!
//! 1. `server`: the routes, and the checks on the way to them
//! 2. `pages` read the store, `actions` change it, and `monitoring` answers programs
//! 3. `view` turns what was read into HTML
//! 4. the rest: who gets in, what a request means, and what became of it

mod access;
mod actions;
mod catalog;
mod filter;
mod monitoring;
mod pages;
mod params;
mod problem;
mod receipts;
mod request;
mod server;
mod state;
mod target;
mod totals;
mod view;

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;

use self::{access::Access, catalog::Catalogs, receipts::Receipts, state::Console};
use super::resolver::StoreArgs;
use crate::{Exit, output};

/// Serve a web page to watch a store, and to resubmit and skip its messages
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb console --store sqlite://shop.db
  nb console --catalog catalog.json
  nb console --bind 0.0.0.0 --allow-host ops.example.com --token-file token.txt

Anywhere but on loopback the console demands a token: --token-file, or NIMBUS_CONSOLE_TOKEN.")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
    /// Show this file from `nb export`, not the catalogs in the store (repeatable)
    #[arg(long = "catalog", value_name = "FILE")]
    catalogs: Vec<PathBuf>,
    /// The files are one part of a system: a command's consumer may be elsewhere
    #[arg(long, requires = "catalogs")]
    partial: bool,
    /// The IP address to listen on
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 7878)]
    port: u16,
    /// A name under which browsers reach the console (repeatable)
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<String>,
    /// A file with the token that operators sign in with
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let token = access::Token::load(args.token_file.as_deref())?;
    let access = Access::new(args.bind, &args.hosts, token)?;
    let url = args.store.url();
    ensure!(
        url.is_some() || !args.catalogs.is_empty(),
        "there is nothing to show: give --store URL or set NIMBUS_STORE, or give --catalog FILE"
    );
    let catalogs = Catalogs::new(&args.catalogs, args.partial)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let store = match url {
            Some(url) => Some(nimbus_resolver::open(url).await?),
            None => None,
        };
        let console = Console {
            store,
            catalogs,
            access,
            receipts: Receipts::default(),
        };
        serve(console, SocketAddr::new(args.bind, args.port)).await
    })
}

async fn serve(console: Console, address: SocketAddr) -> Result<Exit> {
    let listener = TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (--bind and --port choose another place)")
    })?;
    let address = listener.local_addr()?;
    output::text(format_args!("The console is at http://{address}/"))?;
    if !address.ip().to_canonical().is_loopback() {
        output::note("This is plain HTTP: on a network that others can read, put TLS in front.");
    }
    output::note("Press Ctrl-C to stop it.");
    axum::serve(listener, server::routes(Arc::new(console))).await?;
    Ok(Exit::Fine)
}
