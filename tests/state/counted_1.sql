INSERT INTO routegate_journal (id, time, address, event, route, writes, level, outcome, duration, arguments, comment)
VALUES ('counted:1:3f9a1c07be52-b', 1798783200000000, '127.0.0.1', 'GET /notes', 'GET /notes', 0, 'warning', 'UNAUTHORIZED',
  90, '{"count":40,"total_microseconds":2000}', 'Credentials are required.');
