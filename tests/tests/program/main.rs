//! A program that has a `hosts!`, and links another service's handlers too.

mod hosting;

use nimbus_core::{command, consumes, endpoint};

#[endpoint]
struct Crm;

#[endpoint]
struct Erp;

nimbus_core::hosts!(Crm);

#[command]
struct CallCustomer;

#[command]
struct PostInvoice;

#[consumes(CallCustomer, endpoint = Crm)]
async fn call() {}

#[consumes(PostInvoice, endpoint = Erp)]
async fn post() {}
