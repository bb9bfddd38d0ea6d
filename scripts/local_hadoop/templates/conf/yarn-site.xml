<?xml version="1.0"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.resourcemanager.address</name><value>127.0.0.1:$port_resourcemanager</value></property>
  <property><name>yarn.resourcemanager.scheduler.address</name><value>127.0.0.1:$port_scheduler</value></property>
  <property><name>yarn.resourcemanager.resource-tracker.address</name><value>127.0.0.1:$port_tracker</value></property>
  <property>
    <name>yarn.resourcemanager.admin.address</name>
    <value>127.0.0.1:$port_resourcemanager_admin</value>
  </property>
  <property>
    <name>yarn.resourcemanager.webapp.address</name>
    <value>127.0.0.1:$port_resourcemanager_http</value>
  </property>
  <!-- The same name as the DataNode's, so maps can be data-local. -->
  <property><name>yarn.nodemanager.hostname</name><value>localhost</value></property>
  <property><name>yarn.nodemanager.address</name><value>127.0.0.1:$port_nodemanager</value></property>
  <property><name>yarn.nodemanager.localizer.address</name><value>127.0.0.1:$port_localizer</value></property>
  <property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:$port_nodemanager_http</value></property>

  <property><name>yarn.nodemanager.log-dirs</name><value>$logs/containers</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property>
    <name>yarn.nodemanager.aux-services.mapreduce_shuffle.class</name>
    <value>org.apache.hadoop.mapred.ShuffleHandler</value>
  </property>
  <!-- Hadoop's default list, and HADOOP_MAPRED_HOME, which the default MapReduce classpath needs. -->
  <property>
    <name>yarn.nodemanager.env-whitelist</name>
    <value>JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ,HADOOP_MAPRED_HOME</value>
  </property>
  <!-- Otherwise a disk that is 90% full leaves every job waiting. -->
  <property>
    <name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name>
    <value>100</value>
  </property>

  <property><name>yarn.nodemanager.resource.memory-mb</name><value>$memory_mb</value></property>
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>$cores</value></property>
  <property><name>yarn.scheduler.minimum-allocation-mb</name><value>128</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>$memory_mb</value></property>
  <!-- "Enforced" leaves the limit to cgroups, which are not set up, and so turns the check off. -->
  <property><name>yarn.nodemanager.resource.memory.enforced</name><value>false</value></property>
  <property><name>yarn.nodemanager.pmem-check-enabled</name><value>true</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>

  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
  <!-- The daemons start together, and the default would have the NodeManager try again only after 30 s. -->
  <property><name>yarn.resourcemanager.connect.retry-interval.ms</name><value>1000</value></property>
</configuration>
