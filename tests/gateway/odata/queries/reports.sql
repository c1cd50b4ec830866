-- Each line is one query over the trading company, with a fully determined order.
SELECT * FROM Catalog.Контрагенты ORDER BY Ref_Key
SELECT * FROM Document_РеализацияТоваров ORDER BY Number LIMIT 20
SELECT * FROM Document.РеализацияТоваров.Товары ORDER BY Ref_Key, LineNumber LIMIT 30
SELECT count(*) FROM Document.РеализацияТоваров
SELECT count(*), sum(Сумма) FROM Document_РеализацияТоваров_Товары
SELECT Description FROM Catalog.Контрагенты WHERE Description LIKE '%аЛЬф%' ORDER BY 1
SELECT Description, Регион FROM Catalog.Контрагенты WHERE Регион IS NULL OR Регион = 'москва' ORDER BY 1
SELECT Регион, count(*), avg(КредитныйЛимит) FROM Catalog.Контрагенты WHERE NOT DeletionMark GROUP BY 1 ORDER BY 1
SELECT Description FROM Catalog.Контрагенты WHERE Description > 'ООО' ORDER BY Description DESC LIMIT 7
SELECT Code FROM Catalog.Контрагенты ORDER BY КредитныйЛимит, Code LIMIT 5
SELECT Code FROM Catalog.Контрагенты ORDER BY КредитныйЛимит DESC, Code LIMIT 5
SELECT strftime('%Y-%m', Date) AS month, count(*), round(sum(СуммаДокумента), 2) FROM Document.РеализацияТоваров WHERE Posted GROUP BY month ORDER BY month
SELECT Number FROM Document.РеализацияТоваров WHERE Date >= '2025-02-01' AND Date <= '2025-02-10' ORDER BY 1
SELECT Number FROM Document.РеализацияТоваров WHERE Date BETWEEN :from AND :to ORDER BY 1
SELECT Number FROM Document.РеализацияТоваров WHERE date(Date) = '2025-02-03' ORDER BY 1
SELECT Number, Date FROM Document.РеализацияТоваров ORDER BY Date DESC, Number LIMIT 5
SELECT Number, СуммаДокумента AS Date FROM Document.РеализацияТоваров ORDER BY Date, Number LIMIT 5 OFFSET 3
SELECT Number FROM Document.РеализацияТоваров WHERE length(Комментарий) = 8 ORDER BY Date, Number LIMIT 60
SELECT d.Number, p.Description FROM Document.РеализацияТоваров d LEFT JOIN Catalog.Контрагенты p ON p.Ref_Key = d.Контрагент_Key AND p.Регион = 'Москва' ORDER BY d.Date DESC, 1 LIMIT 12
SELECT p.Code, d.Number FROM Catalog.Контрагенты p LEFT JOIN Document.РеализацияТоваров d ON p.Ref_Key = d.Контрагент_Key ORDER BY d.Date, 1, 2 LIMIT 12
SELECT p.Description, round(sum(d.СуммаДокумента), 2) AS total FROM Document.РеализацияТоваров d JOIN Catalog.Контрагенты p ON p.Ref_Key = d.Контрагент_Key GROUP BY p.Ref_Key ORDER BY total DESC, 1 LIMIT 10
SELECT n.Description, sum(l.Количество), round(sum(l.Сумма - l.Себестоимость), 2) FROM Document.РеализацияТоваров d JOIN Document.РеализацияТоваров.Товары l USING (Ref_Key) JOIN Catalog.Номенклатура n ON n.Ref_Key = l.Номенклатура_Key WHERE d.Date LIKE '2025-02%' AND d.Posted = TRUE GROUP BY 1 ORDER BY 1
SELECT p.Code FROM Catalog.Контрагенты p LEFT JOIN Document.РеализацияТоваров d ON d.Контрагент_Key = p.Ref_Key AND d.Date >= '2025-04' WHERE d.Ref_Key IS NULL ORDER BY 1
SELECT Code FROM Catalog.Контрагенты p WHERE NOT EXISTS (SELECT 1 FROM Document.РеализацияТоваров d WHERE d.Контрагент_Key = p.Ref_Key AND d.СуммаДокумента > 2000) ORDER BY 1
SELECT Code FROM Catalog.Контрагенты WHERE Ref_Key IN (SELECT Контрагент_Key FROM Document.РеализацияТоваров WHERE Date < '2025-01-09') ORDER BY 1
SELECT Code FROM Catalog.Контрагенты WHERE Ref_Key NOT IN (SELECT Контрагент_Key FROM Document.РеализацияТоваров WHERE Date < '2025-03') ORDER BY 1
SELECT Number, (SELECT count(*) FROM Document.РеализацияТоваров.Товары l WHERE l.Ref_Key = d.Ref_Key AND l.Количество >= 5) FROM Document.РеализацияТоваров d WHERE Date < '2025-01-20' ORDER BY 1
SELECT Number, round(sum(СуммаДокумента) OVER (PARTITION BY Контрагент_Key ORDER BY Date, Number), 2) FROM Document.РеализацияТоваров ORDER BY Date DESC, Number LIMIT 15
SELECT Number, rank() OVER (ORDER BY СуммаДокумента DESC) FROM Document.РеализацияТоваров ORDER BY Date, Number LIMIT 3
SELECT max(Date) FROM Document.РеализацияТоваров LIMIT 1
SELECT DISTINCT Склад_Key, Posted FROM Document.РеализацияТоваров ORDER BY 1, 2
WITH sold AS (SELECT Номенклатура_Key, sum(Количество) AS count FROM AccumulationRegister.Продажи GROUP BY 1) SELECT Description, count FROM sold JOIN Catalog.Номенклатура ON Ref_Key = Номенклатура_Key ORDER BY 1
WITH RECURSIVE tree(id, depth) AS (SELECT Ref_Key, 0 FROM Catalog.Контрагенты WHERE IsFolder UNION ALL SELECT c.Ref_Key, depth + 1 FROM Catalog.Контрагенты c JOIN tree ON c.Parent_Key = id) SELECT depth, count(*) FROM tree GROUP BY 1 ORDER BY 1
SELECT 'in' AS kind, count(*) FROM Document.ПоступлениеТоваров UNION ALL SELECT 'out', count(*) FROM Document.РеализацияТоваров WHERE Posted = 0 ORDER BY 1
SELECT Контрагент_Key FROM Document.РеализацияТоваров WHERE Date < '2025-02' EXCEPT SELECT Контрагент_Key FROM Document.РеализацияТоваров WHERE Date > '2025-04' ORDER BY 1
SELECT Склад_Key, Номенклатура_Key, sum(CASE RecordType WHEN 'Receipt' THEN Количество ELSE -Количество END) FROM AccumulationRegister.ТоварыНаСкладах WHERE Period < '2025-03-01' GROUP BY 1, 2 ORDER BY 1, 2
SELECT d.Number, sum(r.Количество) FROM Document.РеализацияТоваров d JOIN AccumulationRegister.ТоварыНаСкладах r ON r.Recorder = d.Ref_Key AND r.Recorder_Type = 'StandardODATA.Document_РеализацияТоваров' WHERE d.Date < '2025-01-15' GROUP BY 1 ORDER BY 1
SELECT Number FROM Document.РеализацияТоваров WHERE Основание = :receipt ORDER BY 1
SELECT Period, Цена, Цена / 4 FROM InformationRegister.Цены WHERE Номенклатура_Key IN (:products) ORDER BY 1, 2
SELECT Задание, Попытки, Попытки / 4, Объект_Type FROM InformationRegister.пр_Очередь WHERE Попытки IN (1, 2, '3')
SELECT (SELECT Value FROM Constant.ЗаголовокСистемы), Description FROM Catalog.Склады JOIN Constant_ОсновнойСклад ON Value_Key = Ref_Key
SELECT a.Number, b.Number FROM Document.РеализацияТоваров a JOIN Document.РеализацияТоваров b ON a.Контрагент_Key = b.Контрагент_Key WHERE a.Date < '2025-01-05' AND b.Date > '2025-04-15' ORDER BY 1, 2
SELECT count(*), count(d.Ref_Key), count(p.Ref_Key) FROM Document.РеализацияТоваров d FULL JOIN Catalog.Контрагенты p ON p.Ref_Key = d.Контрагент_Key AND p.Регион = 'Казань' AND d.Posted
SELECT count(*) FROM Document.РеализацияТоваров.Товары NATURAL JOIN Document.РеализацияТоваров.Услуги
SELECT j.value, count(*) FILTER (WHERE СуммаДокумента > j.value) FROM json_each('[500, 3000]') j, Document.РеализацияТоваров GROUP BY 1 HAVING count(*) > 1 ORDER BY 1
SELECT l.LineNumber, l.Цена FROM Document.РеализацияТоваров.Товары l WHERE l.Ref_Key = :sale OR l.Цена > 495 AND l.LineNumber = 2 ORDER BY 1, 2
SELECT count(*) FROM Catalog.Контрагенты WHERE Ref_Key IN (:repeated) AND Code <> 7
