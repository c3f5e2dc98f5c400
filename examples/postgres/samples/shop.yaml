apiVersion: postgres.demo.keelson.dev/v1
kind: Role
metadata:
  name: shop
spec:
  name: shop
  connectionLimit: 20
  rotation: "1"
---
apiVersion: postgres.demo.keelson.dev/v1
kind: Database
metadata:
  name: shop
spec:
  name: shop
  owner:
    name: shop
  deletionPolicy: Retain
  backup:
    schedule: "30 2 * * *"
    claimName: backups
  migration:
    image: postgres:17
    command: [psql, -c, "CREATE TABLE IF NOT EXISTS orders (id int)"]
