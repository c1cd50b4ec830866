# Карта onec.yaml с сохранённым $metadata имитатора. Её проверяет onec.test.yaml: тесты не обращаются к базе.
version: 1
extends: onec.yaml
sources:
  база:
    metadata: onec.edmx
