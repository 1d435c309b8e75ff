import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Takes a URL, a user and a password, and prints a line for each thing that the driver finds in the shop. */
public class JdbcClient {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        var lines = new ArrayList<String>();
        while (rows.next()) {
            var values = new ArrayList<String>();
            for (var column : columns) values.add(rows.getString(column));
            lines.add(String.join(",", values.stream().map(String::valueOf).toList()));
        }
        System.out.println(label + ": " + String.join("; ", lines));
    }

    static void describe(DatabaseMetaData lake) throws SQLException {
        System.out.println("version: " + lake.getDatabaseMajorVersion() + " " + lake.getMaxColumnNameLength() + " "
                + (lake.getDefaultTransactionIsolation() == Connection.TRANSACTION_READ_COMMITTED));
        print("catalogs", lake.getCatalogs(), "TABLE_CAT");
        print("schemas", lake.getSchemas(), "TABLE_SCHEM");
        var kinds = new String[] {"TABLE", "VIEW", "MATERIALIZED VIEW"};
        print("tables", lake.getTables("lake", "default", "%", kinds), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
        print("escaped", lake.getTables(null, null, "big\\_sale", null), "TABLE_NAME");
        print("columns", lake.getColumns(null, "default", "sale", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE");
        print("amounts", lake.getColumns(null, null, "%", "amount"),
                "TABLE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "COLUMN_DEF", "REMARKS");
        print("keys", lake.getPrimaryKeys(null, "default", "sale"), "COLUMN_NAME", "KEY_SEQ", "PK_NAME");
        print("indexes", lake.getIndexInfo(null, "default", "sale", false, true), "COLUMN_NAME", "ASC_OR_DESC");
        print("identifier", lake.getBestRowIdentifier(null, "default", "sale", 0, true), "COLUMN_NAME");
        print("imported", lake.getImportedKeys(null, "default", "sale"), "FK_NAME");
        print("exported", lake.getExportedKeys(null, "default", "sale"), "FK_NAME");
        print("procedures", lake.getProcedures(null, null, "%"), "PROCEDURE_NAME");
        print("functions", lake.getFunctions(null, null, "%"), "FUNCTION_NAME");
        print("arguments", lake.getFunctionColumns(null, null, "%", "%"), "COLUMN_NAME");
        print("user types", lake.getUDTs(null, null, "%", null), "TYPE_NAME");
        print("types", lake.getTypeInfo(), "TYPE_NAME");
        print("privileges", lake.getTablePrivileges(null, "default", "sale"), "GRANTEE", "PRIVILEGE");
    }

    static void writeAndRead(Connection connection) throws SQLException {
        var statement = connection.createStatement();
        statement.execute("CREATE TABLE java (n INT, d DECIMAL(9, 3), day DATE, moment TIMESTAMP, b BLOB, l INT[])");
        connection.setAutoCommit(false);
        var insert = connection.prepareStatement("INSERT INTO java VALUES (?, ?, ?, ?, ?, ?)");
        for (int n = 0; n < 8; n++) {
            insert.setInt(1, n);
            insert.setBigDecimal(2, new BigDecimal("-1.25"));
            insert.setDate(3, java.sql.Date.valueOf("2024-02-29"));
            insert.setTimestamp(4, Timestamp.valueOf("2024-02-29 01:02:03.5"));
            insert.setBytes(5, new byte[] {0, -1});
            insert.setArray(6, connection.createArrayOf("int4", new Integer[] {n, null}));
            insert.addBatch();
        }
        System.out.println("batch: " + Arrays.toString(insert.executeBatch()));
        connection.commit();

        // From its fifth run, the driver names the statement and asks for binary values.
        var select = connection.prepareStatement("SELECT * FROM java WHERE n >= ? ORDER BY n");
        select.setFetchSize(3);
        var seen = new LinkedHashSet<String>();
        int count = 0;
        for (int run = 0; run < 8; run++) {
            select.setLong(1, run);
            for (var rows = select.executeQuery(); rows.next(); count++) {
                seen.add(rows.getBigDecimal(2) + " " + rows.getDate(3) + " " + rows.getTimestamp(4) + " "
                        + Arrays.toString(rows.getBytes(5)) + " " + ((Object[]) rows.getArray(6).getArray())[1]);
            }
        }
        System.out.println("rows: " + count + " " + seen);
        var unrun = connection.prepareStatement("SELECT amount FROM sale WHERE id = ?");
        System.out.println("described: " + unrun.getMetaData().getColumnTypeName(1) + " "
                + unrun.getMetaData().getScale(1) + " " + unrun.getParameterMetaData().getParameterTypeName(1));
        statement.execute("DROP TABLE java");
        connection.commit();
    }

    public static void main(String[] arguments) throws SQLException {
        TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo"));
        try (var connection = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
            System.out.println("connection: " + connection.getCatalog() + " " + connection.getSchema() + " "
                    + connection.isValid(30) + " " + connection.getTransactionIsolation());
            describe(connection.getMetaData());
            writeAndRead(connection);
        }
    }
}
