# Торговая база для агента: пятнадцать инструментов в духе 1С поверх SQLite.
# Запуск и вход описаны в docs/guides/goshaai.md.
version: 1

project:
  name: Торговля
  language: ru

api:
  base_path: /hs/goshaai

mcp:
  enabled: true
  read_only: true # false разрешает агентам запись
  path: /
  server_name: GoshaAI
  builtin_tools: false
  instructions: >-
    Торговая база: номенклатура, контрагенты, поступления и реализации. Начните с listMetadata,
    затем вызовите getMetadata. Запросы пишутся на SQL (SQLite), а не на языке запросов 1С.

groups:
  ПРОДАЖИ:
    title: Отдел продаж
    profiles: [user]
  РУКОВОДСТВО:
    title: Руководство
    profiles: [admin, export_functions]

users:
  Менеджер:
    groups: [NATIVE_MCP_CLIENT, ПРОДАЖИ]
    password: "${MANAGER_PASSWORD}"
    attrs:
      регион: Север
  Администратор:
    groups: [NATIVE_MCP_CLIENT, ПРОДАЖИ, РУКОВОДСТВО]
    password: "${ADMIN_PASSWORD}"
    attrs:
      регион: [Север, Юг]

sources:
  торговля:
    sqlite: trade.db
    init: trade.sql

data:
  read: [ПРОДАЖИ]
  write: [ПРОДАЖИ]
  objects:
    Справочник.Номенклатура:
      table: номенклатура
      title: Товары
      deletion_mark: пометка_удаления

    Справочник.Контрагенты:
      table: контрагенты
      title: Покупатели и поставщики
      deletion_mark: пометка_удаления
      hide: [расчётный_счёт]
      scope:
        регион: caller.регион

    Документ.ПоступлениеТоваров:
      table: поступления
      title: Поступление товаров
      read: [РУКОВОДСТВО]
      write: [РУКОВОДСТВО]
      posted: проведён
      deletion_mark: пометка_удаления
      sections:
        Товары:
          table: поступления_товары
          owner: поступление
      movements:
        РегистрНакопления.ОстаткиТоваров: |
          SELECT д.дата AS период, т.товар, т.количество
          FROM поступления д JOIN поступления_товары т ON т.поступление = д.id
          WHERE д.id = :id

    Документ.СчётНаОплату:
      table: счета
      title: Счёт на оплату
      deletion_mark: пометка_удаления
      scope:
        регион: caller.регион

    Документ.РеализацияТоваров:
      table: реализации
      title: Реализация товаров
      posted: проведён
      deletion_mark: пометка_удаления
      based_on: [Документ.СчётНаОплату]
      scope:
        регион: caller.регион
      sections:
        Товары:
          table: реализации_товары
          owner: реализация
      movements:
        РегистрНакопления.ОстаткиТоваров: |
          SELECT д.дата AS период, т.товар, -т.количество AS количество
          FROM реализации д JOIN реализации_товары т ON т.реализация = д.id
          WHERE д.id = :id

    РегистрНакопления.ОстаткиТоваров:
      table: остатки_товаров
      title: Остатки товаров
      recorder: регистратор
      recorder_type: вид_регистратора
      period: период
      dimensions: [товар]
      resources: [количество]

    РегистрСведений.Цены:
      table: цены
      title: Цены номенклатуры
      write: [РУКОВОДСТВО]
      period: период
      dimensions: [товар]
      resources: [цена]

    Константа.ОсновнаяВалюта:
      table: настройки
      title: Основная валюта
      write: [РУКОВОДСТВО]
      column: валюта

  functions:
    Ценообразование.ЦенаНаДату:
      description: Цена товара, действующая на дату
      read_only: true
      params:
        товар:
          type: integer
          required: true
          description: id из Справочник.Номенклатура
        дата:
          type: string
          format: date
          required: true
          description: День, на который нужна цена
      sql:
        result: row
        query: SELECT цена FROM цены WHERE товар = :товар AND период <= :дата ORDER BY период DESC

  procedures:
    Обслуживание.УдалитьСтарыеЦены:
      description: Удаляет цены, которые к указанной дате уже заменены новыми
      params:
        дата:
          type: string
          format: date
          required: true
          description: Цены, действующие в этот день, остаются
      sql:
        query: |
          DELETE FROM цены WHERE EXISTS (
            SELECT 1 FROM цены новая WHERE новая.товар = цены.товар AND новая.период > цены.период AND новая.период <= :дата
          )
