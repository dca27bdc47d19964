//! `#[consumes]`

mod generate;
mod signature;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Token, Type, token};

use crate::errors::Errors;
use crate::options::{Grammar, refuse_repeats};
use crate::{gate, package};
use signature::Function;

const GRAMMAR: Grammar = Grammar {
    attribute: "consumes",
    options: &[
        "endpoint = Billing",
        "produces(A, B)",
        "draining",
        "crate = ::path::to::nimbus_core",
    ],
};

#[derive(Default)]
struct Options {
    messages: Vec<Type>,
    endpoint: Option<Type>,
    produces: Vec<Type>,
    draining: bool,
    krate: Option<syn::Path>,
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut options = parse_options(options, &mut errors);
    let krate = package::core_path(options.krate.take());
    let function = errors.keep(syn::parse2::<Function>(item.clone()));
    if let Some(function) = &function {
        function.check(&options.messages, &mut errors);
    }

    // Also a handler with a mistake counts, or its command would be reported as having none.
    let counted = (!options.draining).then(|| {
        let unnamed = Ident::new("unnamed", Span::call_site());
        let name = function
            .as_ref()
            .map_or(&unnamed, |function| &function.signature.ident);
        gate::count_handler(&krate, name, &options.messages)
    });
    if function.as_ref().is_some_and(Function::is_method) {
        // Nothing unnamed can stand beside a method.
        let item = within_body(item, &quote!(const _: () = { #counted };));
        return quote!(#errors #item);
    }
    let valid = function.as_ref().filter(|_| errors.is_empty());
    let registration = valid.map(|function| generate::registration(&krate, &options, function));
    let allow_deprecated =
        valid.and_then(|function| crate::syntax::allow_deprecated(&function.attributes));
    quote! {
        #errors
        #item
        #allow_deprecated
        const _: () = {
            #counted
            #registration
        };
    }
}

/// The function with `items` in its body.
fn within_body(function: TokenStream, items: &TokenStream) -> TokenStream {
    let mut tokens = Vec::from_iter(function);
    if let Some(TokenTree::Group(body)) = tokens.last_mut() {
        let inner = body.stream();
        *body = Group::new(Delimiter::Brace, quote!(#items { #inner }));
    }
    tokens.into_iter().collect()
}

fn parse_options(tokens: TokenStream, errors: &mut Errors) -> Options {
    let mut options = Options::default();
    let leading_messages = |input: ParseStream| {
        while !input.is_empty() && !is_option(input, options.messages.is_empty()) {
            let expected =
                |error: syn::Error| syn::Error::new(error.span(), "expected a message's type");
            options.messages.push(input.parse().map_err(expected)?);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        input.parse::<TokenStream>()
    };
    let rest = errors
        .keep(leading_messages.parse2(tokens))
        .unwrap_or_default();
    GRAMMAR.parse(rest, errors, |key, entry| {
        match key {
            "endpoint" => options.endpoint = Some(entry.value()?),
            "produces" => options.produces = entry.types()?,
            "draining" => options.draining = entry.flag().map(|_| true)?,
            _ => options.krate = Some(entry.path()?),
        }
        Ok(())
    });
    if options.messages.is_empty() && errors.is_empty() {
        errors.at(
            quote!(),
            "name the message that this function handles: `#[consumes(ChargePayment)]`",
        );
    }
    if errors.keep(refuse_repeats(&options.messages)).is_none() {
        let mut seen = std::collections::HashSet::new();
        options
            .messages
            .retain(|each| seen.insert(crate::syntax::spelling(each)));
    }
    options
}

/// Whether an option comes next, known or not, rather than a message.
fn is_option(input: ParseStream, is_first: bool) -> bool {
    let ahead = input.fork();
    let Ok(word) = Ident::parse_any(&ahead) else {
        return false;
    };
    let word = word.to_string();
    let is_alone = ahead.is_empty() || ahead.peek(Token![,]);
    let is_key = GRAMMAR.has(&word) || (!is_first && !word.contains(char::is_uppercase));
    ahead.peek(Token![=]) || ahead.peek(token::Paren) || (is_alone && is_key)
}
