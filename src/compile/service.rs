//! Compiles a source that is an HTTP service or another MCP server.

use std::sync::Arc;

use super::Compiler;
use crate::diagnostic::Spanned;
use crate::map;
use crate::plan::{McpServer, McpTransport, Service, proxy_url, service_url};

impl Compiler<'_> {
    pub(super) fn server(&mut self, name: &Spanned<String>, server: &map::McpServer) -> McpServer {
        let transport = match &server.transport {
            map::McpTransport::Command(command) => McpTransport::Command(command.clone()),
            map::McpTransport::Http(service) => {
                let hint = "give the scheme and the host, or write a command as a list";
                McpTransport::Http(Box::new(self.service(name, service, hint)))
            }
        };
        McpServer {
            name: name.value.clone(),
            span: name.span,
            transport,
            per_caller: server.per_caller,
            secrets: server.secrets.clone(),
            connections: server.connections,
            idle_timeout: server.idle_timeout,
            dropped_tools: self
                .map
                .dropped_tools
                .iter()
                .filter(|it| {
                    it.source
                        .as_ref()
                        .is_none_or(|source| *source == name.value)
                })
                .map(|it| it.name.clone())
                .collect(),
            allows_other_tools: false,
            allowed_reviews: Vec::new(),
        }
    }

    /// `url_hint` says how to correct a URL that is not one.
    pub(super) fn service(
        &mut self,
        name: &str,
        service: &map::Service,
        url_hint: &str,
    ) -> Service {
        let map::Service {
            url,
            headers,
            user,
            password,
            secrets,
            oauth,
            connections,
            rate,
            retry,
            redirects,
            proxy,
            errors,
            is_odata,
            metadata,
        } = service;
        if let Some(Err(problem)) = url.literal().as_deref().map(service_url) {
            let message = format!("the source `{name}` cannot be used: {problem}");
            self.report
                .error("invalid-value", url.span, message)
                .hint(url_hint);
        }
        if let Some(proxy) = proxy
            && let Some(Err(problem)) = proxy.literal().as_deref().map(proxy_url)
        {
            let message = format!("the source `{name}` cannot be used: {problem}");
            self.report
                .error("invalid-value", proxy.span, message)
                .hint("name an HTTP or HTTPS proxy, with no path");
        }
        if let Some(oauth) = oauth {
            self.check_oauth(oauth, service);
        }
        let errors: Arc<[_]> = self.error_rules(errors, "errors").into();
        let metadata = metadata.as_ref().and_then(|file| {
            let path = self.report.folder_of(file.span).join(&file.value);
            let bytes = self.inputs.bytes(&path, Some(file.span), self.report)?;
            Some(file.span.with_value(bytes))
        });
        Service {
            name: name.into(),
            url: url.clone(),
            headers: headers.clone(),
            user: user.clone(),
            password: password.clone(),
            secrets: secrets.clone(),
            oauth: oauth.clone(),
            connections: *connections,
            rate: *rate,
            retry: *retry,
            redirects: *redirects,
            proxy: proxy.clone(),
            errors,
            is_odata: *is_odata,
            metadata,
        }
    }
}
