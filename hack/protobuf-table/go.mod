module keelson.dev/protobuf-table

go 1.24
