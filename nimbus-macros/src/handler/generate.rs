//! A handler's registration, and the call that the bus makes.
//!
//! The compiler reports one mistake once if each use of a user's type has the same form and span.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{ReturnType, Type};

use super::Options;
use super::signature::Function;
use crate::syntax::{conditions, mentions, shown_at, ungroup};
use crate::{gate, package};

pub(super) fn registration(
    krate: &syn::Path,
    options: &Options,
    function: &Function,
) -> TokenStream {
    let Options {
        messages,
        produces,
        draining,
        ..
    } = options;
    let ident = &function.signature.ident;
    let path = package::item_path(ident);
    let consumes = messages.iter().map(|message| {
        if *draining {
            quote!(<#message as #krate::Message>::contract)
        } else {
            gate::checked_contract(krate, message, &gate::handler_counts(krate, message))
        }
    });
    let endpoint = options.endpoint.as_ref().map_or_else(
        || quote!(None),
        |endpoint| quote!(Some(<#endpoint as #krate::__private::Hosted>::ENDPOINT)),
    );
    let site = package::site(krate);
    let dispatch = dispatch(krate, messages, function);
    quote! {
        #krate::__private::register_handler! {
            #ident,
            {
                function: #path,
                endpoint: ::core::option::Option::#endpoint,
                consumes: &[#(#consumes),*],
                produces: &[#(<#produces as #krate::Message>::contract),*],
                draining: #draining,
                site: #site,
            }
            { #dispatch }
        }
    }
}

/// The fields of `Handler` that exist only with the bus.
fn dispatch(krate: &syn::Path, messages: &[Type], function: &Function) -> TokenStream {
    let ident = &function.signature.ident;
    let [call, context, handler] =
        ["call", "context", "handler"].map(|name| Ident::new(name, Span::mixed_site()));
    let message = match messages {
        [message] => quote!(<#message as #krate::Message>::Itself),
        _ => quote!(#krate::__private::SeveralMessages),
    };
    let (states, arguments): (Vec<_>, Vec<_>) = function
        .arguments()
        .map(|argument| {
            let (conditions, ty) = (conditions(&argument.attrs), &argument.ty);
            let argument = quote!(<#ty as #krate::__private::Argument<#message>>);
            (
                quote!(#conditions #argument::STATE),
                quote!(#conditions #argument::take(#call)?),
            )
        })
        .unzip();

    let output = output(function);
    let finishers = messages.iter().map(|message| {
        quote!(<#output as #krate::__private::Outcome<<#message as #krate::Message>::Answer>>::finish)
    });
    let span = shown_at(ident);
    let start = quote_spanned! {span=>
        |#call| {
            // As a value, so that Clippy does not call a handler without `await` needlessly async.
            let #handler = #ident;
            ::core::result::Result::Ok(#handler(#(#arguments),*))
        }
    };
    let run = gate::respan(krate, span);
    let run = quote_spanned!(span=> #run::__private::run);
    quote! {
        states: &[#(#states),*],
        run: |#context| #run(
            #context,
            &[#(#krate::__private::check_body::<<#messages as #krate::Message>::Itself>),*],
            #start,
            [#(#finishers),*][0],
        ),
    }
}

/// The return type, spelled out where it can be so that an error underlines it.
fn output(function: &Function) -> TokenStream {
    match &function.signature.output {
        ReturnType::Default => quote_spanned!(shown_at(&function.signature.ident)=> ()),
        ReturnType::Type(_, ty)
            if mentions(ty, &["impl"]) || matches!(ungroup(ty), Type::Never(_)) =>
        {
            quote_spanned!(shown_at(ty)=> _)
        }
        ReturnType::Type(_, ty) => quote!(#ty),
    }
}
