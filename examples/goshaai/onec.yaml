# База 1С для агента: пятнадцать инструментов поверх стандартного интерфейса OData.
# Публикация базы, запуск и вход описаны в docs/guides/onec.ru.md.
version: 1

project:
  name: Торговля в 1С
  language: ru

mcp:
  enabled: true
  read_only: false # true запрещает агентам запись
  server_name: GoshaAI
  builtin_tools: false
  instructions: >-
    База 1С: номенклатура, контрагенты, поступления и реализации. Начните с listMetadata, затем
    вызовите getMetadata. Запросы пишутся на SQL (SQLite), а не на языке запросов 1С. Ссылка на
    объект хранится в поле с окончанием _Key.

limits:
  timeout: 90s # после простоя база может отвечать дольше 30 секунд

groups:
  ПРОДАЖИ:
    title: Отдел продаж
    profiles: [user]
  БУХГАЛТЕРИЯ:
    title: Бухгалтерия
    profiles: [user, export_functions]

# Каждый входит в 1С под своим именем, поэтому действуют и его права в самой базе.
users:
  Менеджер:
    groups: [NATIVE_MCP_CLIENT, ПРОДАЖИ]
    token: "${MANAGER_TOKEN}"
    secrets:
      onec_user: "${MANAGER_ONEC_USER}"
      onec_password: "${MANAGER_ONEC_PASSWORD}"
    attrs:
      организация: aaaaaaaa-0000-0000-0000-000000000001 # ООО Север
  Бухгалтер:
    groups: [NATIVE_MCP_CLIENT, БУХГАЛТЕРИЯ]
    token: "${ACCOUNTANT_TOKEN}"
    secrets:
      onec_user: "${ACCOUNTANT_ONEC_USER}"
      onec_password: "${ACCOUNTANT_ONEC_PASSWORD}"
    attrs:
      организация:
        - aaaaaaaa-0000-0000-0000-000000000001 # ООО Север
        - aaaaaaaa-0000-0000-0000-000000000002 # ООО Юг

sources:
  база:
    odata: "${ONEC_BASE}/odata/standard.odata"
    user: "${secret:onec_user}"
    password: "${secret:onec_password}"
  сервисы:
    http: "${ONEC_BASE}/hs"
    user: "${secret:onec_user}"
    password: "${secret:onec_password}"

data:
  source: база
  read: [ПРОДАЖИ, БУХГАЛТЕРИЯ]
  write: [БУХГАЛТЕРИЯ]
  objects:
    Справочник.Организации:
      scope:
        Ref_Key: caller.организация

    Справочник.Контрагенты:
      title: Покупатели и поставщики
      write: [ПРОДАЖИ, БУХГАЛТЕРИЯ]
      hide:
        КредитныйЛимит:
          except: [БУХГАЛТЕРИЯ]

    Справочник.Номенклатура:
      title: Товары и услуги

    Справочник.Склады: {}

    Документ.ПоступлениеТоваров:
      title: Поступление товаров
      read: [БУХГАЛТЕРИЯ]
      scope:
        Организация_Key: caller.организация

    Документ.РеализацияТоваров:
      title: Реализация товаров
      write: [ПРОДАЖИ, БУХГАЛТЕРИЯ]
      scope:
        Организация_Key: caller.организация
      hide:
        Себестоимость:
          except: [БУХГАЛТЕРИЯ]

    РегистрНакопления.ТоварыНаСкладах:
      title: Остатки товаров
      scope:
        Организация_Key: caller.организация

    РегистрНакопления.Продажи:
      scope:
        Организация_Key: caller.организация

    РегистрСведений.Цены:
      title: Цены продажи

    Константа.ОсновнойСклад: {}

  # На функции не действуют scope и hide, поэтому эта доступна только бухгалтерии.
  functions:
    Взаиморасчёты.ДоступныйКредит:
      description: Кредитный лимит контрагента, сумма продаж ему и остаток лимита
      groups: [БУХГАЛТЕРИЯ]
      read_only: true
      params:
        контрагент:
          type: string
          format: uuid
          required: true
          as: partner
          description: Ref_Key из Справочник.Контрагенты
      http:
        source: сервисы
        method: GET
        path: /trade/credit
