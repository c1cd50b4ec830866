//! Binds a plan's sources to drivers, with their variables expanded. A source that cannot be bound
//! is reported and left out.

use std::sync::Arc;
use std::time::Duration;

use super::{State, transport};
use crate::diagnostic::{Report, Severity, Spanned};
use crate::objects::odata::MetadataCache;
use crate::objects::sql::{SchemaCache, check};
use crate::plan::{self, Data, Expanded, McpTransport, Plan, Setting, SourceId};
use crate::sources::http::{Service, Settings, Transport, oauth};
use crate::sources::mcp::{CommandSettings, Endpoint, Server};
use crate::sources::sql::Database;
use crate::sources::{Binding, Environment, PerCaller, UserSecrets};

/// A database that is slower than this does not delay a reload. Each call then checks the tables
/// itself.
const DATA_CHECK_TIMEOUT: Duration = Duration::from_secs(1);

/// The source that holds the business objects, with what is known of its tables.
pub enum DataSource {
    Sql(SqlData),
    OData(ODataData),
}

pub struct SqlData {
    pub database: Arc<Database>,
    pub models: SchemaCache,
}

pub struct ODataData {
    /// An index into the plan's services.
    pub service: usize,
    pub models: MetadataCache,
}

pub fn data(
    data: &Data,
    plan: &Plan,
    databases: &[Arc<Database>],
    services: &[PerCaller<Service>],
    state: &State,
    report: &mut Report,
) -> Option<DataSource> {
    Some(match data.source {
        SourceId::Database(index) => {
            let database = databases[index].clone();
            let models = check::model(
                data,
                &database,
                DATA_CHECK_TIMEOUT,
                Severity::Warning,
                report,
            );
            DataSource::Sql(SqlData { database, models })
        }
        SourceId::Server(_) => return None,
        SourceId::Service(service) => {
            let (source, all) = (&plan.services[service], &services[service].all);
            let models = MetadataCache::bind(data, source, all, &state.metadata, report)?;
            DataSource::OData(ODataData { service, models })
        }
    })
}

pub fn databases(
    plan: &Plan,
    state: &State,
    environment: &mut Environment,
    report: &mut Report,
) -> Vec<Arc<Database>> {
    let bind = |source: &plan::Database| {
        let mut binding = Binding {
            name: &source.name,
            environment,
            report,
        };
        let address = binding.expand(&source.address)?.url();
        binding.usable(source.address.span, state.database(source, &address))
    };
    plan.databases.iter().filter_map(bind).collect()
}

pub fn services(
    plan: &Plan,
    state: &Arc<State>,
    secrets: &mut UserSecrets,
    environment: &mut Environment,
    report: &mut Report,
) -> Vec<PerCaller<Service>> {
    let bind = |source| service(source, plan, state, secrets, environment, report);
    plan.services.iter().filter_map(bind).collect()
}

pub fn service(
    source: &plan::Service,
    plan: &Plan,
    state: &Arc<State>,
    secrets: &mut UserSecrets,
    environment: &mut Environment,
    report: &mut Report,
) -> Option<PerCaller<Service>> {
    let mut binding = Binding {
        name: &source.name,
        environment,
        report,
    };
    let transport = transport::bind(source, state, &mut binding);
    let keep = |service, _: &Settings| service;
    bind_service(source, plan, state, secrets, binding, transport, keep)
}

pub fn servers(
    plan: &Plan,
    state: &Arc<State>,
    secrets: &mut UserSecrets,
    environment: &mut Environment,
    report: &mut Report,
) -> Vec<PerCaller<Server>> {
    let bind = |source| server(source, plan, state, secrets, environment, report);
    plan.servers.iter().filter_map(bind).collect()
}

/// Starts nothing and sends nothing.
pub fn server(
    source: &plan::McpServer,
    plan: &Plan,
    state: &Arc<State>,
    secrets: &mut UserSecrets,
    environment: &mut Environment,
    report: &mut Report,
) -> Option<PerCaller<Server>> {
    let name = &source.name;
    let mut binding = Binding {
        name,
        environment,
        report,
    };
    let server = |endpoint| state.servers.server(source, endpoint);
    match &source.transport {
        McpTransport::Http(service) => {
            // The server's pool counts the calls. With a limit on sockets, the answer to a `ping`
            // could wait for the very call that it holds up.
            let transport = transport::bind(service, state, &mut binding);
            let transport = transport.map(|it| Transport { limit: None, ..it });
            let wrap = |service, settings: &Settings| server(Endpoint::http(service, settings));
            bind_service(service, plan, state, secrets, binding, transport, wrap)
        }
        McpTransport::Command(command) => {
            let settings = CommandSettings::bind(command, &mut binding)?;
            let make =
                |settings: &CommandSettings, id| server(Endpoint::command(name, settings, id));
            if source.secrets.is_empty() {
                return Some(PerCaller::shared(make(&settings, None)));
            }
            let for_user = |values: &_, id| Ok(make(&settings.with_secrets(values), Some(id)));
            Some(secrets.bind(&plan.users, name, &source.secrets, report, for_user))
        }
    }
}

/// `wrap` gets each service with the settings that it was made from. Without a `transport`, this
/// only reports the missing values.
fn bind_service<T>(
    source: &plan::Service,
    plan: &Plan,
    state: &State,
    secrets: &mut UserSecrets,
    mut binding: Binding,
    transport: Option<Transport>,
    wrap: impl Fn(Service, &Settings) -> T,
) -> Option<PerCaller<T>> {
    let name = &source.name;
    let settings = service_settings(source, &mut binding);
    let transport = transport?;
    let mut settings = settings?;
    for pin in plan.pins.iter().filter(|pin| pin.source == source.name) {
        let value = binding.expand(&pin.value)?;
        settings
            .other_secrets
            .extend(value.values().map(str::to_owned));
    }
    let oauth = source.oauth.as_ref();
    let oauth = oauth.and_then(|oauth| oauth::Settings::bind(oauth, &transport, &mut binding));
    let make = |settings: &Settings, secrets_id| {
        let service = Service::new(name, settings, secrets_id, transport.clone())?;
        let service = match &oauth {
            Some(oauth) => service.with_oauth(oauth, &state.grants)?,
            None => service,
        };
        Ok(wrap(service, settings))
    };
    // This also finds the mistakes that no user's secret could mend.
    let service = binding.usable(source.url.span, make(&settings, None))?;
    if source.secrets.is_empty() {
        return Some(PerCaller::shared(service));
    }
    let for_user = |values: &_, id| make(&settings.with_secrets(values), Some(id));
    Some(secrets.bind(&plan.users, name, &source.secrets, binding.report, for_user))
}

/// Expands every setting before it gives up, so that all missing values are reported.
fn service_settings<'a>(source: &'a plan::Service, binding: &mut Binding) -> Option<Settings<'a>> {
    let url = binding.expand(&source.url);
    let headers: Vec<_> = source
        .headers
        .iter()
        .map(|(name, value)| Some((name.as_str(), binding.expand(value)?)))
        .collect();
    let optional = |setting: &Option<Spanned<Setting>>| match setting {
        Some(setting) => binding.expand(setting),
        None => Some(Expanded::default()),
    };
    let [user, password] = [&source.user, &source.password].map(optional);
    Some(Settings {
        url: url?,
        headers: headers.into_iter().collect::<Option<_>>()?,
        user: user?,
        password: password?,
        other_secrets: Vec::new(),
    })
}
