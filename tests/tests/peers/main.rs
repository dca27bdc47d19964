//! The bus beside MassTransit, whose side is played from traffic that was recorded live.

mod defaults;
mod requests;
mod support;
