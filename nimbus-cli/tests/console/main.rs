//! `nb console`, over HTTP and in a browser. Every server here listens on loopback.

#![cfg(unix)]

mod access;
mod actions;
mod browser;
mod catalog;
mod hostile;
mod incident;
mod monitoring;
mod operations;
mod pages;
#[allow(dead_code, unreachable_pub)]
#[path = "../../../tests/src/postgres.rs"]
mod postgres;
mod released;
mod service;
#[allow(dead_code)]
#[path = "../resolver/shop.rs"]
mod shop;
mod support;
mod tls;
