//! Runs oidc-provider as a company's OpenID Connect provider. `tests/clients/sign-in-provider.mjs`
//! lists its accounts.

use std::process::Command;

use super::{Daemon, Project, free_port, required_env};

pub struct CompanyProvider {
    pub issuer: String,
    _daemon: Daemon,
}

impl CompanyProvider {
    /// `gateway_url` is the map's `auth.sign_in.url`.
    pub fn start(gateway_url: &str) -> Self {
        let port = free_port();
        let redirect_address = format!("{gateway_url}/oauth/callback");
        let mut node = Command::new("node");
        node.args(["sign-in-provider.mjs", &port.to_string(), &redirect_address])
            .current_dir(required_env("MCP_PROBES_DIR"));
        Self {
            issuer: format!("http://127.0.0.1:{port}"),
            _daemon: Daemon::start(&mut node, port, Project::empty()),
        }
    }

    /// Returns the keys of `auth.sign_in.provider` that connect a gateway to it, for use in braces.
    pub fn keys(&self) -> String {
        let issuer = &self.issuer;
        format!("issuer: '{issuer}', client_id: gateway, client_secret: gateway-secret")
    }
}
